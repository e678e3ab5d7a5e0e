"""Who is in each clip, which clips must stay together, and the block that each group is dealt to."""
