"""Footage to Parquet: layouts, media, faces, audio, motion, forgers, splits and audits."""
