"""The max-min paper's own trainer: its error function, Algorithm 1 and section 5.3."""

from polysep.training.incremental.error import Sets, heights, tempered, with_ones
from polysep.training.incremental.growth import Limits, stages
from polysep.training.incremental.selection import train

__all__ = ["Limits", "Sets", "heights", "stages", "tempered", "train", "with_ones"]
