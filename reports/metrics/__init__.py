"""From scores to metrics, intervals and tests."""
