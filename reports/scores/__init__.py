"""The report's inputs: scores of our runs and imported ones."""
