"""Exact answers about a model's boundary."""

from polysep.geometry.formulation import Constraints, constraints
from polysep.geometry.lp import lp_text

__all__ = ["Constraints", "constraints", "lp_text"]
