"""Faces written out in the user's own column names and units."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from polysep.model.arrays import Floats
from polysep.model.encoding import Categorical, Encoding, Numeric
from polysep.model.kernels import MISSING, NUMBER
from polysep.model.surfaces import Surfaces
from polysep.model.wording import counted, moment

DIGITS = 4
_FLIPPED = {">": "<", ">=": "<="}
ROUND_OFF = 1e-15  # relative, in a threshold


def _name(text: str) -> str:
    return text if text.isidentifier() else repr(text)


@dataclass(frozen=True)
class Formulas:
    """Writes faces to `digits` significant digits and `max_terms` terms; None means no limit."""

    encoding: Encoding
    surfaces: Surfaces
    digits: int | None = DIGITS
    max_terms: int | None = None

    @cached_property
    def are_boxes(self) -> bool:
        """Whether each face tests one feature at most, as a tree's do."""
        sizes = np.count_nonzero(self.surfaces.weights, axis=1)
        is_flat = not (len(self.surfaces.products) or self.encoding.curved)
        return is_flat and bool(sizes.max() <= 1)

    def expression(self, face: int, sign: int = 1) -> str:
        """A face's value, times `sign`. A face of one number is measured from its threshold.

        In a model with curves, `curve(age)` and `table(home)` each stand for all that the face
        gives for that column, at a missing value too.
        """
        terms, constant, reach = self._expanded(face, sign)
        named = self._named_columns(face, sign)
        if not terms and not named:
            return self._number(constant)
        if constant and len(terms) == 1 and not named:
            [(term, factor)] = terms.items()
            if isinstance(self._subject(term), Numeric):
                shift = self._signed(constant / factor, reach)
                return f"{self._number(factor)}*({self._terms[term]} {shift})"
        return self._sum(terms, named) + (f" {self._signed(constant, reach)}" if constant else "")

    def inequality(self, face: int, relation: str) -> str:
        """Where a face is `>` or `>=` zero. A face of one column is solved for that column."""
        terms, constant, reach = self._expanded(face, 1)
        term, factor = next(iter(terms.items()), (None, 0.0))
        subject = None if term is None else self._subject(term)
        named = self._named_columns(face, 1)
        if named or (term is not None and (len(terms) > 1 or subject is None)):
            return f"{self._sum(terms, named)} {relation} {self._number(-constant, reach)}"
        if isinstance(subject, Numeric):
            return self._threshold(subject, -constant / factor, factor, relation, reach)
        unset, set_ = (
            h > 0 or (h == 0 and relation == ">=") for h in (constant, constant + factor)
        )
        if subject is None or unset == set_:
            return "always" if unset else "never"
        return subject[0] if set_ else subject[1]

    def _threshold(
        self, column: Numeric, exact: float, factor: float, relation: str, reach: float
    ) -> str:
        """Rows often hold the very number that is printed, so the relation is right for that."""
        text = self._number(exact, reach)
        date = moment(exact, column.spread) if column.date and self.digits else None
        text, shown = date or (text, float(text))
        if not math.isclose(shown, exact, rel_tol=ROUND_OFF):
            relation = ">=" if (shown > exact) == (factor > 0) else ">"
        return f"{_name(column.name)} {relation if factor > 0 else _FLIPPED[relation]} {text}"

    def _subject(self, term: int) -> Numeric | tuple[str, str] | None:
        """A number's column; what a 0/1 term says when set and when not; None for a product."""
        if term >= self.encoding.width:
            return None
        index, kind, code, *_ = self.encoding.features[term]
        column = self.encoding.columns[index]
        name = _name(column.name)
        if kind == MISSING:
            return f"{name} is missing", f"{name} is not missing"
        if isinstance(column, Categorical):
            level = _name(column.levels[int(code)][0])
            return f"{name} = {level}", f"{name} != {level}"
        assert isinstance(column, Numeric)
        return column

    def _named_columns(self, face: int, sign: int) -> list[str]:
        """A signed term for each column that the face weighs, and that is not written out."""
        weighed = np.flatnonzero(self._is_named & (self.surfaces.weights[face] != 0))
        terms = []
        for index in np.unique(self.encoding.sources[weighed]):
            column = self.encoding.columns[index]
            kind = "curve" if isinstance(column, Numeric) else "table"
            terms.append(f"{'+' if sign > 0 else '-'} {kind}({_name(column.name)})")
        return terms

    def _expanded(self, face: int, sign: int) -> tuple[dict[int, float], float, float]:
        """The face's nonzero terms and its constant, and how far that exceeds the face's range."""
        terms = np.flatnonzero(~self._is_named & (self.surfaces.weights[face] != 0))
        factors = sign * self.surfaces.weights[face][terms] / self._scales[terms]
        constant = float(sign * self.surfaces.offsets[face] - factors @ self._centres[terms])
        sizes = np.abs(factors) * self._robust_stds[terms]
        if self.max_terms is not None and len(terms) > self.max_terms:
            order = np.argsort(-sizes, kind="stable")
            terms, factors = terms[order], factors[order]
        reach = abs(constant) / (sum(sizes.tolist()) or math.inf)
        return dict(zip(terms.tolist(), factors.tolist(), strict=True)), constant, reach

    def _sum(self, terms: dict[int, float], named: list[str]) -> str:
        shown = list(terms.items())[: self.max_terms]
        reaches, names = self._reaches, self._terms
        parts = [f"{self._signed(factor, reaches[term])}*{names[term]}" for term, factor in shown]
        if hidden := len(terms) - len(shown):
            parts.append(f"+ ({counted(hidden, 'smaller term')})")
        text = " ".join(named + parts)
        return text[2:] if text.startswith("+") else text.replace("- ", "-", 1)

    def _signed(self, value: float, reach: float) -> str:
        return f"{'-' if value < 0 else '+'} {self._number(abs(value), reach)}"

    def _number(self, value: float, reach: float = 1.0) -> str:
        """A column `reach` standard deviations from zero loses leading digits, so it gets more."""
        if self.digits is None:
            return repr(float(value) + 0.0)
        digits = int(min(17, self.digits + (math.log10(reach) if reach > 1 else 0)))
        return f"{float(f'{value + 0.0:.{digits}g}'):.{max(digits, 6)}g}"

    @cached_property
    def _is_named(self) -> NDArray[np.bool_]:
        """Whether each term is a part of a `curve(...)` or of a `table(...)`."""
        encoding = self.encoding
        if not encoding.curved:
            return np.zeros(self.surfaces.weights.shape[1], bool)
        return np.isin(encoding.sources, encoding.curved + encoding.categorical)

    @cached_property
    def _terms(self) -> list[str]:
        """Each term's spelling. Products stay centred, since expanding them would cancel digits."""
        plain, centred = [], []
        for term, (index, kind, centre, scale, *_) in enumerate(self.encoding.features):
            says = self._subject(term)
            text = f"[{says[0]}]" if isinstance(says, tuple) else _name(self.encoding.names[index])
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
    def _reaches(self) -> list[float]:
        return (np.abs(self._centres) / self._robust_stds).tolist()

    @cached_property
    def _scales(self) -> Floats:
        return self.surfaces.terms(self.encoding.feature_table[:, 3])

    @cached_property
    def _robust_stds(self) -> Floats:
        return self.surfaces.terms(robust_stds(self.encoding))


def robust_stds(encoding: Encoding) -> Floats:
    """Each feature's robust standard deviation in the user's units; 1 unless it is a number."""
    columns = ((encoding.columns[f.column], f.kind) for f in encoding.features)
    return np.array(
        [c.spread if isinstance(c, Numeric) and k == NUMBER else 1.0 for c, k in columns]
    )
