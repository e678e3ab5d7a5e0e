"""The thirteen baselines of SDDA's paper. Six are anomalib's models, which load only with their own detectors."""
