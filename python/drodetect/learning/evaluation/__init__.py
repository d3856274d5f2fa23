"""How a model does on labelled recordings."""
