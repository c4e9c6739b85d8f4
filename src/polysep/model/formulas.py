"""Faces written out in the user's own column names and units."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polysep.model.cells import is_gap
from polysep.model.encoding import Categorical, Encoding, Numeric
from polysep.model.kernels import GAP, NUMBER, Floats
from polysep.model.surfaces import Surfaces

DIGITS, LINE_WIDTH = 4, 96
_FLIPPED = {">": "<", ">=": "<="}


def printable(value: object) -> str:
    """A user's text as it is, unless it holds something that would disturb a terminal."""
    text = str(value)
    return text if text and text.isprintable() else repr(text)


def wrapped(formula: str, lead: str = "") -> str:
    """A formula after `lead`, broken between terms, with further lines indented."""
    first, *terms = re.split(r" (?=[+-] (?:\(|[\d.e+-]+[* ]))", formula)
    lines = [lead + first]
    for term in terms:
        if len(lines[-1]) + len(term) < LINE_WIDTH:
            lines[-1] += f" {term}"
        else:
            lines.append(" " * (len(lead) + 4) + term)
    return "\n".join(lines)


def _name(text: str) -> str:
    return text if text.isidentifier() else repr(text)


@dataclass(frozen=True)
class Formulas:
    """Writes faces to `digits` significant digits and `max_terms` terms; None means no limit."""

    encoding: Encoding
    surfaces: Surfaces
    digits: int | None = DIGITS
    max_terms: int | None = None

    def expression(self, face: int, sign: int = 1) -> str:
        """A face's value, times `sign`."""
        terms, constant, reach = self._expanded(face, sign)
        if not terms:
            return self._number(constant)
        return self._sum(terms) + (f" {self._signed(constant, reach)}" if constant else "")

    def inequality(self, face: int, relation: str) -> str:
        """Where a face is `>` or `>=` zero. A face of one column is solved for that column."""
        terms, constant, reach = self._expanded(face, 1)
        if len(terms) != 1:
            return f"{self._sum(terms) or 0} {relation} {self._number(-constant, reach)}"
        ((term, factor),) = terms.items()
        threshold = self._number(-constant / factor, reach)
        return f"{self._terms[term]} {relation if factor > 0 else _FLIPPED[relation]} {threshold}"

    def _expanded(self, face: int, sign: int) -> tuple[dict[int, float], float, float]:
        """The face's nonzero terms and its constant, and how far that exceeds the face's range."""
        weights = sign * self.surfaces.weights[face]
        factors = weights / self._scales
        constant = sign * self.surfaces.offsets[face] - factors @ self._centres
        order = np.flatnonzero(weights)
        if self.max_terms is not None and len(order) > self.max_terms:
            order = order[np.argsort(-np.abs(factors * self._spreads)[order], kind="stable")]
        reach = abs(constant) / (np.abs(factors) @ self._spreads or np.inf)
        return dict(zip(order.tolist(), factors[order], strict=True)), constant, reach

    def _sum(self, terms: dict[int, float]) -> str:
        shown = list(terms.items())[: self.max_terms]
        parts = [
            f"{self._signed(factor, abs(self._centres[term]) / self._spreads[term])}"
            f"*{self._terms[term]}"
            for term, factor in shown
        ]
        if hidden := len(terms) - len(shown):
            parts.append(f"+ ({hidden:,} smaller term{'s' * (hidden > 1)})")
        text = " ".join(parts)
        return text[2:] if text.startswith("+") else text.replace("- ", "-", 1)

    def _signed(self, value: float, reach: float) -> str:
        return f"{'-' if value < 0 else '+'} {self._number(abs(value), reach)}"

    def _number(self, value: float, reach: float = 1.0) -> str:
        """A column `reach` spreads from zero loses that many leading digits, so it gets more."""
        if self.digits is None:
            return repr(float(value) + 0.0)
        digits = min(17, self.digits + int(np.log10(max(reach, 1.0))))
        return f"{float(f'{value + 0.0:.{digits}g}'):.{max(digits, 6)}g}"

    @cached_property
    def _terms(self) -> list[str]:
        """Each term's spelling. Products stay centred, since expanding them would cancel digits."""
        plain, centred = [], []
        for index, kind, centre, scale in self.encoding.features:
            column = self.encoding.columns[index]
            text = _name(column.name)
            if kind == GAP:
                text = f"[{text} is missing]"
            elif isinstance(column, Categorical):
                text = f"[{text} = {_name(column.levels[int(centre)][0])}]"
            plain.append(text)
            shifted = kind == NUMBER and centre
            centred.append(
                f"({text} {self._signed(-centre, abs(centre) / scale)})" if shifted else text
            )
        pairs = self.surfaces.products.tolist()
        return plain + [
            f"{centred[i]}^2" if i == j else f"{centred[i]}*{centred[j]}" for i, j in pairs
        ]

    @cached_property
    def _centres(self) -> Floats:
        centres = [f.centre if f.kind == NUMBER else 0.0 for f in self.encoding.features]
        return np.pad(centres, (0, len(self.surfaces.products)))

    @cached_property
    def _scales(self) -> Floats:
        return self.surfaces.terms(self.encoding.recipe[:, 3])

    @cached_property
    def _spreads(self) -> Floats:
        return self.surfaces.terms(spreads(self.encoding))


def spreads(encoding: Encoding) -> Floats:
    """The usual change of each feature in the user's units: a number's spread, or else 1."""
    columns = ((encoding.columns[f.column], f.kind) for f in encoding.features)
    return np.array(
        [c.spread if isinstance(c, Numeric) and k == NUMBER else 1.0 for c, k in columns]
    )


def rounded(cell: Any, digits: int = 6) -> str:
    """A cell for display."""
    if is_gap(cell):
        return "(missing)"
    return f"{cell:.{digits}g}" if isinstance(cell, float) else printable(cell)
