"""A mixed-integer linear program without an objective, put together piece by piece."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint
from scipy.sparse import csr_array

from polysep.model.arrays import Floats, Indices


class Variable(NamedTuple):
    name: str
    low: float
    high: float
    integer: bool


class Program:
    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self._entries = [np.empty((3, 0))]  # lines of rows, variables and coefficients
        self._sides: list[tuple[float, float]] = []

    def add(self, name: str, low: float = 0.0, high: float = 1.0, integer: bool = False) -> int:
        """A new variable's position."""
        if integer:
            low, high = np.ceil(low), np.floor(high)
        self.variables.append(Variable(name, low, high, integer))
        return len(self.variables) - 1

    def require(
        self, terms: Iterable[tuple[int, float]], low: float = -np.inf, high: float = np.inf
    ) -> None:
        """Keep a sum of (variable, coefficient) terms between two numbers."""
        entries = [(len(self._sides), at, factor) for at, factor in terms]
        self._entries.append(np.reshape(entries, (-1, 3)).T)
        self._sides.append((low, high))

    def require_each(
        self, rows: Indices, variables: Indices, factors: Floats, high: Floats
    ) -> None:
        """Keep many sums, numbered from 0 by `rows`, each under its entry of `high`."""
        self._entries.append(np.array([len(self._sides) + rows, variables, factors]))
        self._sides += [(-np.inf, side) for side in high.tolist()]

    def constraint(self) -> LinearConstraint:
        entries = np.concatenate(self._entries, axis=1)
        rows, columns, factors = entries[:, entries[2] != 0]
        shape = len(self._sides), len(self.variables)
        matrix = csr_array((factors, (rows.astype(np.int32), columns.astype(np.int32))), shape)
        return LinearConstraint(matrix, *np.reshape(self._sides, (-1, 2)).T)

    def bounds(self) -> Bounds:
        return Bounds([v.low for v in self.variables], [v.high for v in self.variables])

    def integrality(self) -> Indices:
        return np.array([variable.integer for variable in self.variables], np.intp)


class Directions:
    """What one unit of each variable adds to each feature, put together piece by piece."""

    def __init__(self) -> None:
        self._entries = [np.empty((3, 0))]

    def add(self, variables: Any, features: Any, amounts: Any) -> None:
        """The three are broadcast together."""
        self._entries.append(np.reshape(np.broadcast_arrays(variables, features, amounts), (3, -1)))

    def matrix(self, n_variables: int, width: int) -> csr_array:
        entries = np.concatenate(self._entries, axis=1)
        variables, features, amounts = entries[:, entries[2] != 0]
        places = variables.astype(np.intp), features.astype(np.intp)
        return csr_array((amounts, places), (n_variables, width))
