"""Making fakes from real clips."""
