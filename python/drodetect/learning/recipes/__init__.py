"""The ways of training a model."""
