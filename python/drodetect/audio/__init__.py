"""Acoustic front ends and bearing: arrays in, arrays out."""
