"""Small bases, planes and tables for the tests of the default trainer's parts."""

import numpy as np

from polysep.model import Encoding, Highest, Numeric
from polysep.model.table import as_table
from polysep.training.rows import Rows
from polysep.training.smooth import planes
from polysep.training.smooth.architectures import Shape
from polysep.training.smooth.basis import Basis
from polysep.training.smooth.simd import padded
from tests.models import curved_encoding, curved_table


def unscaled(width, **more):
    columns = (Numeric(f"x{j}", 0.0, 1.0, -4.0, 4.0, 1.0, **more) for j in range(width))
    return Encoding(tuple(columns), named=False)


def rows_of(raw, labels=None):
    labels = np.zeros(len(raw), np.intp) if labels is None else np.asarray(labels, np.intp)
    return Rows(raw, labels, np.ones(len(raw)), np.ones(len(raw), np.intp))


def flat_basis(width, n_rows, rng):
    raw = rng.normal(size=(n_rows, width))
    return Basis.flat(unscaled(width), rows_of(raw)), raw


def curved_basis(n_rows, rng):
    """Three curves and a category that are looked up, beside one dense column."""
    encoding = curved_encoding(rng)
    raw = encoding.raw(as_table(curved_table(encoding, n_rows, rng))).clip(-5, 5)
    raw[:, 3:] = np.nan_to_num(raw[:, 3:])  # these have no flag, so training saw none missing
    return Basis.of(
        encoding, np.flatnonzero(encoding.sources == 1), [0, 2, 3, 4], rows_of(raw)
    ), raw


def random_planes(basis, rng, rule=None, n_classes=3):
    """Two polyhedra of three faces to each surface."""
    blank = planes.blank(rule or Highest(), basis, np.zeros(n_classes))
    grown = planes.grown(blank, Shape(2, 3), basis, rng)
    weights = rng.normal(0, basis.width**-0.5, (len(grown.offsets), basis.width))
    table = rng.normal(0, 0.3, grown.table.shape) * (basis.entries.spans > 0)[:, None]
    return grown._replace(weights=padded(weights), table=padded(table))
