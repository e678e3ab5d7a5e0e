"""Audio-visual synchrony, learned from real clips."""
