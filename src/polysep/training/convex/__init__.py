"""Hyperplanes and quadrics, by problem (5) of the ACCPM paper."""
