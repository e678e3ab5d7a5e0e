"""Footage to Parquet: layouts, media, faces, audio, motion, forgers, splits and audits."""

from operadata.common.telemetry import disable_telemetry

# Every command, stage, worker and Python API imports this package.
disable_telemetry()
