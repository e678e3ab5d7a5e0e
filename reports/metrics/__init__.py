"""Computes metrics, confidence intervals and paired tests from scores."""
