"""SDDA: a one-class detector, reconstructed from its paper's prose."""
