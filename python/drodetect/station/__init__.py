"""Builds, runs and supervises flowgraphs."""
