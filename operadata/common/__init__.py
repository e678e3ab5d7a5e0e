"""Plumbing that every layer uses: files, hashes, Parquet, errors, progress and worker processes."""
