"""From the extracted tables to batches of crops and windows."""
