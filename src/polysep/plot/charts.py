"""The size-accuracy path, and one row's contributions."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from polysep import geometry
from polysep.model import Model
from polysep.model.wording import rounded
from polysep.plot.style import BLUE, INK, ORANGE, axes, literal

MAX_BARS = 12


def path(model: Model, ax: Axes | None = None) -> Axes:
    """The accuracy of each size that training tried, with the chosen size marked."""
    if not model.path:
        raise ValueError("The model records no sizes: a MaxMinClassifier's does.")
    # Of several tries at one size, the last in this order speaks for it.
    tries = sorted(model.path, key=lambda s: (s.n_planes, s.chosen, -(s.validation_error or 0)))
    ax, stages = axes(ax), {stage.n_planes: stage for stage in tries}.values()
    curves: dict[str, list[tuple[int, float | None]]] = {
        "training": [(s.n_planes, s.training_error) for s in stages],
        "validation": [(s.n_planes, s.validation_error) for s in stages],
    }
    for (name, curve), colour in zip(curves.items(), (BLUE, ORANGE), strict=True):
        if known := [(size, 1 - error) for size, error in curve if error is not None]:
            ax.plot(*zip(*known, strict=True), marker="o", color=colour, label=name)
    for stage in stages:
        if stage.chosen:
            ax.axvline(stage.n_planes, color=INK, linestyle=":", label="chosen")
    ax.set_xscale("log", base=2)
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="planes", ylabel="accuracy")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    return ax


def contributions(model: Model, row: Any, ax: Axes | None = None) -> Axes:
    """A bar for each column's share of a row's score. All the bars add up to that score."""
    why = geometry.explain(model, row)
    ranked = why.ranked()
    count = MAX_BARS - (len(ranked) > MAX_BARS)  # the last bar then gathers the rest
    bars = [
        (f"{literal(name)} = {literal(rounded(why.values[name]))}", share)
        for name, share in ranked[:count]
    ]
    if rest := ranked[count:]:
        bars.append((f"{len(rest):,} more", sum(share for _, share in rest)))
    names, shares = zip(*bars, ("baseline", why.baseline), strict=True)
    ax, fills = axes(ax), [BLUE if share > 0 else ORANGE for share in shares[:-1]] + ["grey"]
    ax.bar_label(ax.barh(range(len(names)), shares, color=fills), fmt="%+.3g", padding=3)
    ax.set_yticks(range(len(names)), names)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.margins(x=0.25)
    ax.yaxis.set_inverted(True)
    ax.set_title(f"Class {literal(why.label)}, ahead of {literal(why.runner_up)}")
    ax.set_xlabel(f"contribution to the score of {why.score:.3g}")
    ax.spines[["top", "right"]].set_visible(False)
    return ax
