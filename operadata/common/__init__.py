"""Utilities that every layer uses: files, hashes, the cache, Parquet, errors, progress and worker processes."""
