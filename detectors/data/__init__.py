"""Loads batches of crops and windows from the extracted tables."""
