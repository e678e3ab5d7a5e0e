"""Who is in each clip, which clips must stay together, and the block that each group is dealt to."""

CORRECTIONS_HEADER = "kind,dataset,name,other,other_dataset,note\n"
"""The whole text of an empty `corrections.csv`."""
