"""Count the training rows that each polyhedron wins."""

from dataclasses import replace

import numpy as np

from polysep.model import Coverage, Model, Sign, Vote
from polysep.model.table import BLOCK_CELLS
from polysep.training.rows import Rows

COUNTED_WORK = 2 * 10**9  # multiplications; past this the counts are taken on part of the rows


def with_coverage(model: Model, rows: Rows) -> Model:
    """With its counts of raw rows. A vote gets none, as no pairwise surface wins a row alone."""
    if isinstance(model.rule, Vote):
        return model
    surfaces = model.surfaces
    rows = rows[:: 1 + len(rows) * model.n_planes * rows.X.shape[1] // COUNTED_WORK]
    owners = np.repeat(model.rule.owners(len(model.classes)), np.diff(surfaces.polyhedron_starts))
    covered, right = np.zeros((2, len(owners)))
    size = max(1, BLOCK_CELLS // 8 // model.n_planes)
    for block in (rows[start : start + size] for start in range(0, len(rows), size)):
        scores = surfaces.polyhedron_scores(model.face_scores(block.X))
        winner, counted = scores.argmax(axis=1), block.copies
        if isinstance(model.rule, Sign):
            top = scores.max(axis=1)
            counted = counted * (top > 0 if model.rule.inside else top >= 0)
        covered += np.bincount(winner, counted, len(owners))
        right += np.bincount(winner, counted * (owners[winner] == block.labels), len(owners))
    counts = (tuple(map(int, part)) for part in (covered, right))
    return replace(model, coverage=Coverage(int(rows.copies.sum()), *counts))
