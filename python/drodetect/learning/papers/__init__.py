"""The papers' experiments, as `reproduce` runs them."""
