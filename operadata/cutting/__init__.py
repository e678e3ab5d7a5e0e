"""Cuts whole recordings into a manifest with one row for each appearance of a person."""
