"""A lower bound, with no solver, on the distance at which one face can overtake another.

With any blend of a column's options allowed this is a multiple-choice knapsack, whose linear
relaxation is solved by taking the cheapest gain first. That follows each curve's concave envelope.
"""

import numpy as np

from polysep.geometry.moves import Mask, Moves
from polysep.model.arrays import Floats, Indices
from polysep.model.lanes import kernel, step


def least_costs(
    moves: Moves, allowed: Mask, rising: Floats, falling: Floats, needs: Floats
) -> Floats:
    """The least cost at which each plane of `rising` gains its need on each plane of `falling`.

    The result and `needs` are (rising, falling). It is infinite where the allowed moves fall short.
    """
    kept = np.flatnonzero(allowed[: moves.starts[-1]])
    starts = np.searchsorted(kept, moves.starts)
    found = np.full(needs.shape, np.inf)
    if (np.diff(starts) > 0).all():
        slopes = rising.take(kept, axis=1), falling.take(kept, axis=1)
        needs = np.ascontiguousarray(needs)
        _fill(*slopes, needs, moves.costs[kept], moves.room[kept], starts, found)
    return found


@step
def _best_offer(gains: Floats, costs: Floats, held: int, first: int, end: int) -> tuple[int, float]:
    """The option of a column that improves on the one held at the least price, and that price."""
    best, least = held, np.inf
    for option in range(first, end):
        gain = gains[option] - gains[held]
        if gain > 0 and costs[option] - costs[held] < least * gain:
            best, least = option, (costs[option] - costs[held]) / gain
    return best, least


@kernel()
def _fill(
    rising: Floats,
    falling: Floats,
    needs: Floats,
    costs: Floats,
    room: Floats,
    starts: Indices,
    out: Floats,
) -> None:
    """Column c has the options from starts[c] to starts[c + 1], and begins at its cheapest."""
    n_columns = len(starts) - 1
    gains, prices = np.empty(len(costs)), np.empty(n_columns)
    cheapest, held, offers = starts[:-1].copy(), starts[:-1].copy(), starts[:-1].copy()
    for column in range(n_columns):
        for option in range(starts[column], starts[column + 1]):
            if costs[option] < costs[cheapest[column]]:
                cheapest[column] = option
    for up in range(len(rising)):
        for down in range(len(falling)):
            for option in range(len(costs)):
                gains[option] = rising[up, option] - falling[down, option]
            need, spent = needs[up, down], 0.0
            for column in range(n_columns):
                at = held[column] = cheapest[column]
                need, spent = need - gains[at], spent + costs[at]
                offer = _best_offer(gains, costs, at, starts[column], starts[column + 1])
                offers[column], prices[column] = offer
            while need >= 0:
                column, price = 0, np.inf
                for other in range(n_columns):
                    if prices[other] < price:
                        column, price = other, prices[other]
                if price == np.inf:
                    spent = np.inf
                    break
                at = offers[column]
                gain = (gains[at] - gains[held[column]]) * room[at]
                spent += price * min(gain, need)
                if gain >= need:
                    break
                need, held[column] = need - gain, at
                offer = _best_offer(gains, costs, at, starts[column], starts[column + 1])
                offers[column], prices[column] = offer
            out[up, down] = spent
