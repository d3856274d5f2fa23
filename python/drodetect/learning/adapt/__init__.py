"""Fitting an acoustic model to a site, without torch."""
