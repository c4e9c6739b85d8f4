"""What a trial holds fixed while its planes grow, and what each step of that growth changes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polysep.model import Surfaces
from polysep.model.arrays import Floats, Indices
from polysep.training.losses import LogLoss
from polysep.training.smooth import tuning
from polysep.training.smooth.adam import Descent
from polysep.training.smooth.architectures import Architecture, Shape
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.preconditioners import Preconditioner


class Step(NamedTuple):
    """Grow to a shape, then train."""

    shape: Shape
    effort: float
    noise_factor: float = 1.0
    depth: int = 0  # steps taken since the architecture's first sizes
    rate_factor: float = 1.0


@dataclass(frozen=True)
class Hyperparameters:
    """A tuple has an entry per fold, learnt without its held-out rows, and a last for all rows."""

    architecture: Architecture
    bases: tuple[Basis, ...]
    preconditioners: tuple[Preconditioner, ...]
    noise: float = 0.0  # the standard deviation of that on each preconditioned feature
    l1: float = 0.0
    prior: tuple[float, float] = tuning.LEVEL_PRIOR
    group_lasso: float = 0.0  # over the square root of the faces that divide the rows among them

    @classmethod
    def plain(
        cls, architecture: Architecture, bases: list[Basis], noise: float = 0.0
    ) -> "Hyperparameters":
        """With the features as they are."""
        identity = Preconditioner("", np.ones(bases[0].width, np.float32))
        return cls(architecture, tuple(bases), (identity,) * len(bases), noise)

    @property
    def complexity(self) -> float:
        """Less regularisation counts as more size: chance flatters an overfitted model."""
        if self.architecture.curved:
            return tuning.CURVES
        return float(np.log2(tuning.USUAL_NOISE / max(self.noise, tuning.LOW_NOISE / 2)))

    def row_work(self, shape: Shape, n_classes: int) -> int:
        return self.bases[0].work(shape.planes * len(self.architecture.rule.owners(n_classes)))

    def descent(self, fold: int, step: Step, loss: LogLoss, draws: float, n_faces: int) -> Descent:
        basis, fade = self.bases[fold], tuning.L1_FADE**step.depth
        return Descent(
            loss,
            basis.width,
            basis.entries,
            noise=self.noise * step.noise_factor,
            reach=tuning.FULL_REACH * self.noise / (self.noise + tuning.HALF_WAY),
            l1=self.l1 / fade,
            prior=self.prior,
            group_lasso=self.group_lasso / fade / n_faces**0.5,
            draws=draws,
            row_work=basis.work(n_faces),
            rate_factor=step.rate_factor,
        )

    def scores(self, fold: int, planes: Planes, X: Floats, picked: Indices | None = None) -> Floats:
        """The class scores of a fold's planes at rows of its basis's design."""
        return self.bases[fold].scores(self.preconditioners[fold].unfolded(planes), X, picked)

    def surfaces(self, fold: int, planes: Planes) -> Surfaces:
        return self.bases[fold].surfaces(self.preconditioners[fold].unfolded(planes))

    def __str__(self) -> str:
        noise = f"noise {self.noise:g}" if self.bases[0].width else f"prior {self.prior[0]:g}"
        parts = (
            self.architecture.name,
            noise,
            self.preconditioners[0].name,
            "sparse" * (self.l1 + self.group_lasso > 0),
        )
        return ", ".join(filter(None, parts))
