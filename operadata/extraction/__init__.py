"""Extracts tables of face crops, audio and motion from clips."""
