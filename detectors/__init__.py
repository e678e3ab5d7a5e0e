"""Crops to scores: models, training and perturbations."""
