"""Using a trained model: saving, cards, export, verdicts and explanations."""
