"""Fingerprints, the files that DVC reads, and what is stale."""
