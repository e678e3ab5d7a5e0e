"""The stages that a study needs, and the assets that pass between them."""
