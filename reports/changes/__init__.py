"""What changed between two versions of a study: its clips, its people, its test sets and its results."""
