"""Checks every detector on a device, with generated data and no download: `python -m detectors.check`."""
