"""The frozen value that prediction, saving, export, geometry and plots share."""

from polysep.model.encoding import Categorical, Column, Encoding, Ignored, Numeric
from polysep.model.file import ModelFileError, load
from polysep.model.records import Coverage, Stage
from polysep.model.surfaces import Highest, Rule, Sign, Surfaces, Vote
from polysep.model.value import Model

__all__ = [
    "Categorical",
    "Column",
    "Coverage",
    "Encoding",
    "Highest",
    "Ignored",
    "Model",
    "ModelFileError",
    "Numeric",
    "Rule",
    "Sign",
    "Stage",
    "Surfaces",
    "Vote",
    "load",
]
