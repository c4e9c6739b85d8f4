"""The max-min paper's own trainer: its error function, Algorithm 1 and section 5.3."""

from polysep.training.incremental.error import Sets, surface_scores, tempered, with_ones
from polysep.training.incremental.growth import Limits, stages
from polysep.training.incremental.selection import train

__all__ = ["Limits", "Sets", "stages", "surface_scores", "tempered", "train", "with_ones"]
