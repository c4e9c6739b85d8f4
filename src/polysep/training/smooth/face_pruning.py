"""Drop the polyhedra and faces that make next to no difference."""

from dataclasses import replace

import numpy as np

from polysep.model import Model, Sign, Surfaces
from polysep.model.arrays import Floats
from polysep.training.context import FitContext
from polysep.training.smooth import tuning
from polysep.training.smooth.probes import Probes


def fewer_faces(model: Model, probes: Probes, price: float, context: FitContext) -> Model:
    """Without each part that saves less loss than its size costs, at `price` a doubling."""
    surfaces, owners = model.surfaces, model.rule.owners(len(model.classes))
    if not len(surfaces) < model.n_planes <= tuning.MOST_PRUNED:
        return model
    planes = np.column_stack([surfaces.weights, surfaces.offsets])
    scores = (model.raw_scores(probes.raw).T / model.temperature).astype(np.float32, order="C")
    ranked, face_price = np.sort(scores, axis=0), price / np.log(2) / model.n_planes

    def values(faces: slice) -> Floats:
        """(faces, probes)"""
        context.check()
        part = Model(model.encoding, Surfaces.of([[planes[faces]]]), Sign(), np.arange(2))
        blocks = np.array_split(
            probes.raw, 1 + len(probes.raw) * part.n_planes // tuning.PROBE_CELLS
        )
        found = [(part.face_scores(raw).T / model.temperature).astype(np.float32) for raw in blocks]
        return np.ascontiguousarray(np.hstack(found))

    def prune(surface: int) -> list[Floats]:
        polyhedra, own = list(surfaces.polyhedra(surface)), scores[owners[surface]]
        first, bill = polyhedra[0].start, _Bill(probes, own, ranked, face_price)
        every = values(slice(first, polyhedra[-1].stop))
        parts = [every[faces.start - first : faces.stop - first] for faces in polyhedra]
        # later[k] is the highest of the polyhedra after the kth, and `earlier` of those kept.
        earlier, kept = np.full(len(own), -np.inf, np.float32), []
        later = np.maximum.accumulate([earlier, *(part.min(axis=0) for part in parts[:0:-1])])[::-1]
        for faces, part, after in zip(polyhedra, parts, later, strict=True):
            context.check()
            if needed := bill.needed_faces(part, np.maximum(earlier, after)):
                kept.append(planes[faces][needed])
                earlier = np.maximum(earlier, part[needed].min(axis=0))
        return kept

    return replace(model, surfaces=Surfaces.of(context.map(prune, range(len(owners)))))


class _Bill:
    """Prices a change in one class's score, against its best rival's."""

    def __init__(self, probes: Probes, own: Floats, ranked: Floats, face_price: float) -> None:
        self.probes, self.face_price = probes, face_price
        self.rival = np.where(own == ranked[-1], ranked[-2], ranked[-1])
        self.targets = probes.loss.predictions(np.array([own, self.rival]).T)

    def needed_faces(self, values: Floats, others: Floats) -> list[int]:
        """Which faces of a polyhedron to keep, given their values and the surface without it."""
        needed = list(range(len(values)))
        score = np.maximum(others, values.min(axis=0))
        if others[0] > -np.inf and self._rise(score, others) <= self.face_price * len(needed):
            return []
        for face in range(len(values)):
            if rest := [other for other in needed if other != face]:
                wider = np.maximum(others, values[rest].min(axis=0))
                if self._rise(score, wider) <= self.face_price:
                    needed, score = rest, wider
        return needed

    def _rise(self, before: Floats, after: Floats) -> float:
        rows = np.flatnonzero(before != after)
        rival, targets, loss = (
            self.rival[rows],
            self.targets.T.take(rows, axis=1).T,
            self.probes.loss,
        )
        old, new = (loss.losses(np.array([own[rows], rival]).T, targets) for own in (before, after))
        return float(self.probes.shares[rows] @ (new - old))
