"""The thirteen baselines of SDDA's paper. Six are anomalib's models, which load only with their own detectors."""

import warnings

# Importing any of anomalib's models imports them all, and some that we do not use warn of their own future.
warnings.filterwarnings("ignore", category=FutureWarning, module=r"anomalib\.|timm\.models\.layers")
warnings.filterwarnings("ignore", "Argument embeddings is deprecated")
