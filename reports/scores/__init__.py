"""Holds the report's inputs: the results of trained and imported runs, and the warnings about them."""
