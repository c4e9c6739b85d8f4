"""What `polysep fit` says of the table that it read and the model that it made."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from polysep.cli.arguments import ColumnOptions
from polysep.cli.read_options import ReadOptions, label_texts
from polysep.cli.training_set import TrainingSet
from polysep.estimators.inputs import class_factors
from polysep.model import Categorical, Ignored, Model
from polysep.model.lazy import is_dask
from polysep.model.wording import counted
from polysep.tables.messages import listed, shown

_NAMED = 5  # columns or classes that the report names before it counts the rest


def fit_report(
    model: Model, training_set: TrainingSet, options: ColumnOptions, class_weight: Any, n_files: int
) -> dict[str, str]:
    """The text under each heading; empty where there is nothing to say."""
    roles, read_options = training_set.roles, training_set.read_options
    files = f" from {counted(n_files, 'file')}" if n_files else ""
    chosen = options.target or read_options.format == "libsvm"
    error = next((stage.validation_error for stage in model.path if stage.chosen), None)
    surface = "quadric" if len(model.surfaces.products) else "plane"
    weights = {"--weight": roles.weight, "--class-weight": class_weight}
    weighted = " and ".join(option for option, given in weights.items() if given)
    return {
        "Read": ", ".join([f"{len(training_set.y):,} rows{files}", *_choices(read_options)]),
        "Target": f"{shown(roles.target)}{'' if chosen else ' (the last column)'}, "
        f"{len(model.classes)} classes: {listed(label_texts(model), _NAMED)}",
        "Weight": shown(roles.weight) if roles.weight else "",
        "Groups": shown(roles.group) if roles.group else "",
        "Columns": _used(model),
        "Left out": _left_out(model, roles.ignored),
        "Size": counted(model.n_planes, surface),
        "Accuracy": "not validated"
        if error is None
        else f"{1 - error:.1%} validated" + f", weighted by {weighted}" * bool(weighted),
        "Baseline": _baseline(training_set, class_weight) + ", weighted alike" * bool(weighted),
    }


def _used(model: Model) -> str:
    kinds = Counter(
        "category" if isinstance(column, Categorical) else "date" if column.date else "number"
        for column in model.encoding.used.values()
    )
    counts = ", ".join(f"{kind}: {count:,}" for kind, count in kinds.items())
    return f"{kinds.total():,} used ({counts})"


def _left_out(model: Model, ignored: list[str]) -> str:
    reasons = {"--ignore": ignored} if ignored else {}
    for column in model.encoding.columns:
        if isinstance(column, Ignored):
            reasons.setdefault(column.reason, []).append(column.name)
    return "; ".join(f"{listed(names, _NAMED)} ({why})" for why, names in reasons.items())


def _baseline(training_set: TrainingSet, class_weight: Any) -> str:
    """The accuracy of always saying the heaviest class. On Dask, only the totals come back."""
    classes = np.array(sorted(training_set.labels))
    y: Any = training_set.y
    search = partial(np.searchsorted, classes)
    places = y.map_blocks(search, dtype=np.intp) if is_dask(y) else search(y)
    totals = np.asarray(np.bincount(places, training_set.weights, minlength=len(classes)), float)
    totals *= class_factors(class_weight, classes, totals)
    heaviest = training_set.labels[classes[totals.argmax()].item()]
    return f"{totals.max() / totals.sum():.1%} by always saying {shown(heaviest)}"


def _choices(read_options: ReadOptions) -> list[str]:
    """The readings of the file that the user might not expect."""
    if read_options.format == "libsvm":
        return [f"LIBSVM indices from {read_options.index_base}"]
    choices = {
        "no header (columns are x0, x1, ...)": not read_options.header,
        "decimal commas": read_options.decimal == ",",
        f"{read_options.dates} dates": read_options.dates,
    }
    return [text for text, made in choices.items() if made]
