"""Scores an image classifier that was trained elsewhere. Loading one runs no code from its files."""
