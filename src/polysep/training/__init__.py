"""Rows to surfaces: error functions, growth, pruning and selection."""
