"""The networks and losses, one module or folder per detector."""
