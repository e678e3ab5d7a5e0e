"""Han 2026: a supervised detector."""
