"""Grow planes on all of a large table, for as long as the rows that are held out reward it.

The sample has chosen the recipe. The planes start afresh, which costs little: the sample's own may
have seen the groups that are held out.
"""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polysep.model import Model, Stage
from polysep.training.calibration import ValidationScore, evaluate
from polysep.training.context import FitContext, OutOfTime
from polysep.training.data import Data
from polysep.training.pruning import shrunk
from polysep.training.smooth.ground import Ground
from polysep.training.smooth.kernels import Planes
from polysep.training.smooth.passes import Passes, mapped
from polysep.training.smooth.planes import Shape, Step, as_surfaces, blank, grown
from polysep.training.smooth.trials import Recipe
from polysep.training.sources import Shards

OPENING_EFFORTS = (1, 2, 4)  # on the ladder of shapes that the sample was scouted with
LARGER, LONGER = 1.5, 3  # the factors on the effort of a doubling, and of a step that only trains
# The shares of the Brier score that a step must gain, and that a doubling costs. So many rows
# judge that both can be smaller than on a sample.
WORTHWHILE, SIZE_PRICE = 0.004, 0.002
CHANCE_MISSES = 5  # held-out rows, added to a Brier score before it is compared as a ratio
# A step is taken only if a recent gain would pay for it: halving the Brier score is worth about
# this many multiplications for each row of the table, counting no table as smaller than FEW_ROWS.
WORK_PER_ROW, FEW_ROWS = 5e4, 2.5e6
# Below this Brier score the boundary is sharp, and the weights have far to go: the rate rises.
SHARP, BOLDEST = 0.1, 6
PRUNING_BUDGET = 0.002  # as a share of the Brier score


class Standing(NamedTuple):
    """Planes, the model that they make, and how it does on the held-out rows."""

    step: Step
    planes: Planes
    model: Model
    verdict: ValidationScore
    cost: float  # the logarithm of the Brier score, and a price on size


def improved(
    rival: Model,
    data: Data,
    recipe: Recipe,
    ground: Ground,
    cap: float,
    crew: FitContext,
    rng: np.random.Generator,
) -> Model | None:
    """The better of the sample's model and one of the whole table; None if no row can judge."""
    crew.check()
    crew.note(f"dealing {data.n_rows:,} rows into blocks")
    deck = data.shuffled(partial(mapped, ground.centre, recipe.metrics[-1]), rng)
    if deck is None:
        return None
    stream = Stream(data, deck, recipe, ground, crew, rng)
    with suppress(OutOfTime):
        stream.grow(cap)
    if not stream.path:
        return rival
    model = stream.finished()
    ours, theirs = stream.judge(model), stream.judge(rival)
    simpler = np.count_nonzero(model.surfaces.weights) <= np.count_nonzero(rival.surfaces.weights)
    return model if ours.error < theirs.error or (simpler and ours.brier < theirs.brier) else rival


class Stream:
    """Holds every step so far, so that a fit that runs out of time can take the best."""

    def __init__(
        self,
        data: Data,
        deck: Shards,
        recipe: Recipe,
        ground: Ground,
        crew: FitContext,
        rng: np.random.Generator,
    ) -> None:
        self.data, self.held, self.recipe, self.ground = data, deck.held, recipe, ground
        self.crew, self.rng = crew, rng
        # Noise stands in for the rows that are lacking, so it falls as they multiply.
        noise = recipe.noise * float(np.sqrt(ground.rows.copies.sum() / deck.n_rows))
        self.passes = Passes(deck, ground, noise, recipe.sparsity, crew, rng)
        self.path: list[Standing] = []

    @property
    def best(self) -> Standing:
        return min(self.path, key=lambda standing: standing.cost)

    def grow(self, cap: float) -> None:
        """Double the polyhedra and their faces in turn, while either pays; then train longer."""
        last = None
        for shape, effort in zip(self.recipe.form.ladder, OPENING_EFFORTS, strict=False):
            last = self._after(last, Step(shape.within(cap), effort))
        last, moves, gains = self.path[-1], deque([(2, 1), (1, 2)]), deque([np.log(2)], maxlen=2)
        while True:
            if moves:
                (polyhedra, faces), (wider, deeper) = last.step.shape, moves[0]
                shape = Shape(wider * polyhedra, deeper * faces).within(cap)
                if shape.planes <= polyhedra * faces:
                    moves.popleft()
                    continue
                step = Step(shape, LARGER * last.step.effort)
            else:
                last = self.best
                step = Step(last.step.shape, LONGER * self.path[-1].step.effort)
            if max(gains) < self._price(last, step):
                return
            new = self._after(last, step)
            if (gain := last.cost - new.cost) > WORTHWHILE:
                gains.append(gain)
                moves.rotate()
            elif moves:
                moves.popleft()
            else:
                return
            last = new if gain > 0 else last

    def finished(self) -> Model:
        """The best step's model, pruned and judged again, with every step for its path."""
        best = self.best
        budget = PRUNING_BUDGET * best.verdict.brier
        model = shrunk(best.model, self.ground.encoded, budget, self.crew, self.rng)
        chosen = best._replace(model=model, verdict=self.judge(model))
        path = (self._stage(chosen if s is best else s, s is best) for s in self.path)
        return replace(model, temperature=chosen.verdict.temperature, path=tuple(path))

    def judge(self, model: Model) -> ValidationScore:
        return evaluate(model.encoded_scores(self.held.X), self.held.labels, self.held.weights)

    def _price(self, last: Standing, step: Step) -> float:
        """The gain that would pay for a step."""
        size = last.planes.weights.size * step.shape.planes / last.step.shape.planes
        work = step.effort * self.ground.unit * size
        return float(np.log(2) * work / (WORK_PER_ROW * max(self.passes.deck.n_rows, FEW_ROWS)))

    def _after(self, last: Standing | None, step: Step) -> Standing:
        ground, recipe = self.ground, self.recipe
        planes, boldness = blank(ground.n_classes, recipe.form.rule, ground.width), 1.0
        if last:
            same = step.shape == last.step.shape
            planes = last.planes if same else grown(last.planes, step.shape, ground.width, self.rng)
            boldness = np.clip(np.sqrt(SHARP / (last.verdict.brier + 1e-9)), 1, BOLDEST)
        planes = self.passes.descend(planes, draws := step.effort * ground.unit, boldness)
        surfaces = as_surfaces(recipe.metrics[-1].unfolded(planes), ground.centre)
        model = Model(self.data.encoding, surfaces, recipe.form.rule, self.data.classes)
        verdict = self.judge(model)
        model = replace(model, temperature=verdict.temperature)
        loss = np.log(verdict.brier + CHANCE_MISSES / len(self.held))
        cost = float(loss + SIZE_PRICE * np.log2(step.shape.planes))
        self.path.append(Standing(step, planes, model, verdict, cost))
        self.crew.note(
            f"{model.n_planes:,} planes, {draws:,.0f} rows drawn: "
            f"{1 - verdict.error:.2%} right on held-out rows"
        )
        return self.path[-1]

    def _stage(self, standing: Standing, chosen: bool) -> Stage:
        model, seen = standing.model, self.ground.rows[self.ground.glimpses[-1]]
        error = seen.error(model.encoded_scores(seen.X).argmax(axis=1))
        return Stage(model.n_planes, error, standing.verdict.error, chosen)
