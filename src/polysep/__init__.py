"""Classify tables with an explicit boundary."""
