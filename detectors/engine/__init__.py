"""Training, scoring, attacks and thresholds, which all detectors share."""
