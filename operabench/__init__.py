"""What users call: the `operabench` command."""
