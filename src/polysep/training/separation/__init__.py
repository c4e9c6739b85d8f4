"""Exact separation of two finite sets, with few planes."""

from polysep.training.separation.search import CLOSEST, separator, too_close

__all__ = ["CLOSEST", "separator", "too_close"]
