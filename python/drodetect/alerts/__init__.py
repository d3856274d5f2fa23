"""Tells other systems: what is said, when, and how it gets there."""
