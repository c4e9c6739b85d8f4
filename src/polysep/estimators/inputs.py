"""Check what `fit` is given: labels, weights, groups, and the number of threads."""

import os
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from polysep.model import Model, cells
from polysep.model.arrays import Floats, Indices
from polysep.model.encoding import check_width
from polysep.model.table import Coded, Table
from polysep.model.value import MAX_CLASSES
from polysep.training.sources import Labelled

HEAVIEST = 1e30  # so that sums, products and squares of weights stay finite


def labelled(
    table: Table, y: Any, sample_weight: Any, groups: Any, class_weight: Any
) -> tuple[Labelled, NDArray[Any], Floats]:
    """The table with its labels as codes; every class; and each class's weight, 0 if it has none.

    The codes count only the classes that have weight.
    """
    n_rows = table.shape[0]
    check_shape(table.shape, y)
    classes, labels = coded(y, n_rows, "target")
    weights = checked_weights(sample_weight, n_rows)
    factors = class_factors(class_weight, classes, np.bincount(labels, weights))
    if not (present := factors > 0).all():
        weights = weights * present[labels]
        labels = np.maximum(np.cumsum(present) - 1, 0)[labels]
    check_classes(classes[present])
    codes = None if groups is None else coded(groups, n_rows, "groups")[1]
    source = Labelled(table, labels.astype(np.int16), weights, codes)
    return source, classes, factors


def check_shape(shape: tuple[int, int], y: Any) -> None:
    for count, what in zip(shape, ("sample", "feature"), strict=True):
        if not count:
            raise ValueError(
                f"Found a table with 0 {what}(s) (shape={shape}) while a minimum of 1 is required."
            )
    check_width(shape[1])
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")


def check_classes(classes: NDArray[Any]) -> None:
    if not len(classes):
        raise ValueError("Every weight is zero, so no row is left to learn from.")
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes.round() == classes)).all()
    ):
        raise ValueError(
            "Unknown label type: the target is continuous, and a classifier needs classes. Choose "
            "another target, or cut this one into ranges."
        )
    if len(classes) == 1:
        raise ValueError(f"The target has only one class, {classes.tolist()[0]!r}; it needs two.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"The target has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}: "
            "is it the right column?"
        )


def coded(values: Any, n_rows: int, name: str) -> tuple[NDArray[Any], Indices]:
    """The distinct values of a column in order, and each row's position among them."""
    if values is None or np.isscalar(values):
        raise ValueError(f"The {name} must have one value per row, not be {values!r}.")
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        array = np.asarray(values, dtype=object)  # or a NaN among text would become "nan"
    array = column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise ValueError(f"The table has {n_rows:,} rows, but the {name} {len(array):,}.")
    distinct, places = (
        Coded.of(array.tolist()) if array.dtype == object else np.unique(array, return_inverse=True)
    )
    if missing := [place for place, cell in enumerate(distinct) if cells.is_missing(cell)]:
        raise ValueError(
            f"There are missing values (NaN) in the {name}, the first at row index "
            f"{np.isin(places, missing).argmax()}: fill them or drop those rows."
        )
    if isinstance(distinct, np.ndarray):
        return distinct, places
    if len({isinstance(cell, str) for cell in distinct}) > 1:
        raise ValueError(f"Unknown label type: text and numbers are mixed in the {name}.")
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError:  # such as the members of an Enum
        order = sorted(range(len(distinct)), key=lambda place: str(distinct[place]))
    found = np.fromiter(distinct, object)[order]  # or tuples would become rows
    plain = all(map(np.isscalar, distinct))
    return np.array(found.tolist()) if plain else found, np.argsort(order)[places]


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Weights must be finite and not negative.")
    if (largest := weights.max(initial=0)) and not 1 / HEAVIEST <= largest <= HEAVIEST:
        raise ValueError(f"The largest weight is {largest:.0e}: scale the weights nearer to 1.")
    return np.broadcast_to(weights, n_rows)


def class_factors(class_weight: Any, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """The factor on each class's rows; 0 for a class without weight."""
    present = totals > 0
    if class_weight is None:
        return present * 1.0
    if isinstance(class_weight, str) and class_weight == "balanced":
        return present * totals.sum() / np.where(present, present.sum() * totals, 1)
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    known = classes.tolist()
    # A fold of a cross-validation may lack a class, so only a likely misspelling is refused.
    if set(known) - set(class_weight) and (strangers := set(class_weight) - set(known)):
        raise ValueError(f"class_weight names {strangers.pop()!r}, which is not a class.")
    return present * checked_weights([class_weight.get(label, 1) for label in known], len(known))


def tally(model: Model, X: Any, y: Any, sample_weight: Any) -> Floats:
    """The weight of the rows that the model gets right, and of all the rows."""
    predicted = model.predict(X)
    classes, places = coded(y, len(predicted), "target")
    weights = checked_weights(sample_weight, len(places))
    if len(classes) and isinstance(classes[0], str) != isinstance(model.classes[0], str):
        raise ValueError(
            f"The target holds labels such as {classes.tolist()[0]!r}, but the model's are such as "
            f"{model.classes.tolist()[0]!r}: convert them."
        )
    return np.array([weights @ (predicted == classes[places]), weights.sum()])


def thread_count(n_jobs: int | None) -> int:
    """None is every core that the process may use, or inside a joblib worker its share of them."""
    if n_jobs is not None:
        return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)
    if joblib.parallel.get_active_backend()[0].nesting_level:
        return int(os.environ.get("OMP_NUM_THREADS", "1").split(",")[0])
    return joblib.cpu_count()
