"""The model: an encoding, surfaces and a rule, with the answers that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.model import kernels
from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import Encoding, Feature
from polysep.model.lazy import lazy_on_dask
from polysep.model.lookups import Lookups
from polysep.model.records import Coverage, Stage
from polysep.model.surfaces import Rule, Sign, Surfaces, Vote, frozen
from polysep.model.table import as_table

MAX_CLASSES = 1000
_NO_SCORES, _NO_LABELS = np.empty((0, 0)), np.empty(0, np.intp)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted classifier, frozen. It takes the same kinds of table as `fit`.

    A frame's columns are matched by name, and an array's by position. The answer for a Dask
    table is a Dask array, not yet computed.

    Attributes
    ----------
    encoding : Encoding
        What becomes of each training column.
    surfaces : Surfaces
        The faces, as weights on the encoded columns.
    rule : Sign, Highest or Vote
        How the surfaces' scores decide the class.
    classes : array
        The labels, in the order of the scores and probabilities.
    temperature : float
        What the scores are divided by to give probabilities.
    path : tuple of Stage
        Each size that training tried.
    coverage : Coverage or None
        The training rows that each polyhedron wins.
    source : mapping
        How the training file was read, if there was one.
    """

    encoding: Encoding
    surfaces: Surfaces
    rule: Rule
    classes: NDArray[Any]
    temperature: float = 1.0
    path: tuple[Stage, ...] = ()
    coverage: Coverage | None = None
    source: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", frozen(self.classes))
        n_classes = self.classes.size
        if self.classes.ndim != 1 or not 2 <= len(set(self.classes)) == n_classes <= MAX_CLASSES:
            raise ValueError(f"A model needs from 2 to {MAX_CLASSES} distinct classes.")
        if isinstance(self.rule, Sign) and (n_classes != 2 or self.rule.inside not in (0, 1)):
            raise ValueError("The sign rule needs two classes, one of them inside.")
        if len(self.surfaces) != len(self.rule.owners(n_classes)):
            raise ValueError("The number of surfaces does not suit the rule and the classes.")
        if self.surfaces.width != self.encoding.width:
            raise ValueError("The surfaces and the encoding differ in their number of columns.")
        if self.encoding.curved and len(self.surfaces.products):
            raise ValueError("A quadric cannot have curves.")
        if not 0 < self.temperature < np.inf:
            raise ValueError("The temperature must be positive.")
        if (counts := self.coverage) and not (
            len(counts.covered) == len(counts.right) == len(self.surfaces.face_starts) - 1
        ):
            raise ValueError("The coverage needs one count per polyhedron.")

    @property
    def n_planes(self) -> int:
        """The number of faces in all; a quadric counts as one."""
        return len(self.surfaces.offsets)

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row."""
        return self.classes[self.class_indices(X)]

    @lazy_on_dask
    def class_indices(self, X: Any) -> Indices:
        """The position in `classes` of each row's class."""
        table = as_table(X)
        labels = np.empty(table.shape[0], np.intp)
        for rows, block in table.blocks():
            self._run(self.encoding.raw(block), _NO_SCORES, labels[rows])
        return labels

    @lazy_on_dask
    def class_scores(self, X: Any) -> Floats:
        """The rule's score of each class, (rows, classes)."""
        table = as_table(X)
        scores = np.empty((table.shape[0], len(self.classes)))
        for rows, block in table.blocks():
            self._run(self.encoding.raw(block), scores[rows], _NO_LABELS)
        return scores

    def raw_scores(self, raw: Floats) -> Floats:
        """`class_scores` of rows that are in the encoding's raw form already."""
        if raw.shape[1:] != (len(self.encoding.columns),):
            raise ValueError("Raw rows need one number per training column.")
        scores = np.empty((len(raw), len(self.classes)))
        self._run(raw, scores, _NO_LABELS)
        return scores

    def encoded_scores(self, encoded: Floats) -> Floats:
        """`class_scores` of rows that are encoded already."""
        width = self.encoding.width
        if encoded.shape[1:] != (width,):
            raise ValueError("Encoded rows need one number per feature.")
        as_given = np.tile(np.array(Feature(0, kernels.NUMBER), np.float64), (width, 1))
        as_given[:, 0] = np.arange(width)
        rows, scores = np.asarray(encoded, np.float64), np.empty((len(encoded), len(self.classes)))
        faces = self._faces(as_given, self.encoding.lookups([]))
        kernels.predict(rows, *faces, *self._rule, scores, _NO_LABELS)
        return scores

    def face_scores(self, raw: Floats) -> Floats:
        """The value of each face at raw rows, (rows, faces)."""
        each, scores = np.arange(self.n_planes + 1), np.empty((len(raw), self.n_planes))
        kernels.predict(raw, *self._raw_faces, each, each, 0, scores, _NO_LABELS)
        return scores

    @lazy_on_dask
    def decision_function(self, X: Any) -> Floats:
        """`class_scores`; with two classes one number per row, positive for `classes[1]`."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes) == 2 else scores

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, (rows, classes): a softmax of the scores."""
        return softmax(self.class_scores(X), self.temperature)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON. If the write fails, a file already there is left whole."""
        from polysep.model import file

        file.save(self, path)

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.encoding.columns)} columns, {len(self.classes)} classes, "
            f"{self.n_planes} {'quadrics' if len(self.surfaces.products) else 'planes'}>"
        )

    def __str__(self) -> str:
        from polysep.model import description

        return description.describe(self)

    def _repr_html_(self) -> str:
        from polysep.model import description

        return description.as_html(self)

    def _run(self, raw: Floats, scores: Floats, labels: Indices) -> None:
        if not kernels.predict(raw, *self._raw_faces, *self._rule, scores, labels):
            self.encoding.refuse(raw)

    @cached_property
    def _raw_faces(self) -> tuple[Any, ...]:
        """Curves and categories are looked up, unless products need their features."""
        encoding = self.encoding
        looked_up = [] if len(self.surfaces.products) else encoding.curved + encoding.categorical
        return self._faces(encoding.feature_table, encoding.lookups(looked_up))

    def _faces(self, feature_table: Floats, lookups: Lookups) -> tuple[Any, ...]:
        """The faces as `kernels.predict` takes them."""
        surfaces, weights = self.surfaces, self.surfaces.weights
        points = np.zeros((len(lookups.knots) + 1, self.n_planes + -self.n_planes % kernels.TILE))
        if len(lookups.columns):
            points[:-1, : self.n_planes] = lookups.points(lookups.steps(weights))
            computed = ~np.isin(self.encoding.sources, lookups.columns)
            feature_table, weights = feature_table[computed], weights.compress(computed, axis=1)
        tables = lookups.columns, lookups.starts, lookups.knots, points
        return feature_table, surfaces.products, weights, surfaces.offsets, *tables

    @cached_property
    def _rule(self) -> tuple[Indices, Indices, int]:
        """The polyhedra, the surfaces and the voters as `kernels.predict` takes them."""
        polyhedra = self.surfaces.polyhedron_starts
        if isinstance(self.rule, Sign):  # the outside class gets an empty surface, which is zero
            count = polyhedra[1]
            polyhedra = np.array([0, 0 if self.rule.inside else count, count], np.intp)
        n_voters = len(self.classes) if isinstance(self.rule, Vote) else 0
        return self.surfaces.face_starts, polyhedra, n_voters


def softmax(scores: Floats, temperature: float) -> Floats:
    """Class scores as probabilities, along the last axis."""
    odds = np.array(scores, order="F")  # NumPy is slow to reduce short runs
    odds -= odds.max(axis=-1, keepdims=True)
    odds /= temperature
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
