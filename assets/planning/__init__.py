"""What a run will cost, and whether it can succeed, worked out before it starts."""
