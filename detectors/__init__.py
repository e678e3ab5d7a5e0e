"""Deepfake detectors, and the code that trains them and scores crops with them."""
