"""Exact answers about a model's boundary."""

from polysep.geometry.explanation import Explanation, explain, radius
from polysep.geometry.formulation import Constraints, constraints
from polysep.geometry.lp import lp_text
from polysep.geometry.nearest import Counterfactual, counterfactual
from polysep.model.description import describe

__all__ = [
    "Constraints",
    "Counterfactual",
    "Explanation",
    "constraints",
    "counterfactual",
    "describe",
    "explain",
    "lp_text",
    "radius",
]
