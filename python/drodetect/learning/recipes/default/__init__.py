"""The recipe of the default acoustic model."""
