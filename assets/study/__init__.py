"""A study: its parameters, its runs, and where its files lie."""
