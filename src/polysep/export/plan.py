"""What every target computes, worked out once: a target only has to spell it."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polysep.export.sums import Lookup, Sums, looked_up, tabulated
from polysep.model import Categorical, Model, Surfaces, Vote
from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import Feature
from polysep.model.kernels import MISSING

Label = str | int | float | bool


@dataclass(frozen=True)
class Plan:
    """A model less the features and products that no face uses, which changes no score.

    A target encodes `features` and looks up `sums`. A face of `surfaces` is its offset, its sums
    and its weights on the features. The target finds each surface's score, scores the classes by
    `ballots` if there are any and by `owned` otherwise, and answers with the first highest class.
    """

    model: Model
    features: tuple[Feature, ...]  # none is a segment: curves are always in `sums`
    surfaces: Surfaces
    sums: tuple[Sums, ...]

    @classmethod
    def of(cls, model: Model) -> "Plan":
        surfaces, width, every = model.surfaces, model.surfaces.width, model.encoding.features
        used = np.count_nonzero(surfaces.weights, axis=0) > 0
        products = surfaces.products[used[width:]]
        used[products.ravel()] = True
        runs = looked_up(every, surfaces, np.flatnonzero(used[:width]))
        for run in runs:
            used[run] = False
        kept = np.flatnonzero(used[:width])
        features, weights = tuple(every[at] for at in kept), surfaces.weights.compress(used, axis=1)
        if not features:  # no target has to deal with empty arrays
            features = (Feature(every[runs[0][0] if runs else 0].column, MISSING),)
            weights = np.zeros((len(weights), 1))
        rest = replace(surfaces, weights=weights, products=np.searchsorted(kept, products))
        return cls(model, features, rest, tabulated(every, surfaces, runs))

    @cached_property
    def lookups(self) -> list[Lookup]:
        return [lookup for sums in self.sums for lookup in sums.lookups]

    @cached_property
    def columns(self) -> list[int]:
        """The positions of the columns that are read."""
        return sorted({part.column for part in self.features} | {p.column for p in self.lookups})

    @cached_property
    def labels(self) -> list[Label]:
        """The classes as plain values of one type; any other type becomes text."""
        plain = [c.item() if isinstance(c, np.generic) else c for c in self.model.classes]
        alike = set(map(type, plain)) in ({int}, {float}, {bool})
        return plain if alike else list(map(str, plain))

    @cached_property
    def owned(self) -> list[int | None]:
        """Without a vote, the surface that gives each class its score. None scores zero."""
        n_classes = len(self.labels)
        surfaces = {owner: index for index, owner in enumerate(self.model.rule.owners(n_classes))}
        return [surfaces.get(label) for label in range(n_classes)]

    @cached_property
    def ballots(self) -> list[list[tuple[int, int]]]:
        """In a vote, each class's (surface, sign): +1 wins above zero, and -1 wins elsewhere."""
        if not isinstance(self.model.rule, Vote):
            return []
        ballots: list[list[tuple[int, int]]] = [[] for _ in self.labels]
        for surface, (first, second) in enumerate(self.model.rule.pairs(len(ballots))):
            ballots[first].append((surface, -1))
            ballots[second].append((surface, 1))
        return ballots

    def spellings(self, level: Feature) -> tuple[str, ...]:
        """The texts that set a LEVEL feature."""
        column = self.model.encoding.columns[level.column]
        assert isinstance(column, Categorical)
        return column.levels[int(level.centre)]

    def entries(self, levels: Iterable[Feature]) -> dict[str, int]:
        """Each text that sets one of these LEVEL features, and which one, counting from 1."""
        return {text: at for at, level in enumerate(levels, 1) for text in self.spellings(level)}


def nonzero(weights: Floats) -> tuple[Floats, Indices, Indices]:
    """The weights that are not zero, the term of each, and where each face's run of them starts."""
    faces, terms = np.divmod(np.flatnonzero(weights), weights.shape[1])
    return weights[faces, terms], terms, np.searchsorted(faces, np.arange(len(weights) + 1))


def unused(name: str, taken: Container[str]) -> str:
    """`name`, with underscores added until it is none of `taken`."""
    while name in taken:
        name += "_"
    return name


def without_nul(text: str) -> str:
    """Text for C or SQL, both of which would cut it short at a NUL."""
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which C and SQL cannot: rename it.")
    return text
