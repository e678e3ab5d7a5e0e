"""Finds who is in each clip, groups the clips that must stay together, and splits the groups."""

CORRECTIONS_HEADER = "kind,dataset,name,other,other_dataset,note\n"
"""The whole text of an empty `corrections.csv`."""
