"""What each command does. `operabench.cli` imports them only when they run."""
