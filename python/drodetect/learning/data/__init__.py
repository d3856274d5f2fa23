"""Labelled recordings as windows, features and splits."""
