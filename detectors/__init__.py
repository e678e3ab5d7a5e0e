"""Deepfake detectors, and the code that trains them and scores crops with them."""

import operadata  # noqa: F401  Switches telemetry off before the Hugging Face client starts.
