"""Nearest counterfactuals beside DiCE's, on the same model, rows and target classes."""

import io
import random
import time
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks import datasets, markdown
from polysep import MaxMinClassifier, geometry
from polysep.model import Categorical, Model, Numeric

METHODS = ["random", "genetic"]  # DiCE's two searches for a model without gradients


def distance(model: Model, row: pd.DataFrame, other: pd.DataFrame) -> float:
    total = 0.0
    for column in model.encoding.columns:
        old, new = row[column.name].iloc[0], other[column.name].iloc[0]
        if pd.isna(old) and pd.isna(new):
            continue
        if isinstance(column, Numeric):
            total += abs(float(new) - old) / column.spread
        elif isinstance(column, Categorical):
            total += new != old
    return total


def polysep_search(model: Model):
    def search(row, target):
        found = geometry.counterfactual(model, row, model.classes[target])
        return None if found is None else found.row

    return search


def dice_search(model: Model, X: pd.DataFrame, method: str):
    """DiCE with its defaults, asked for one counterfactual."""
    import dice_ml

    class Indexed:
        predict, predict_proba = model.class_indices, model.predict_proba

    numbers = list(X.select_dtypes("number"))
    frame = X.assign(outcome=model.class_indices(X))
    data = dice_ml.Data(dataframe=frame, continuous_features=numbers, outcome_name="outcome")
    explainer = dice_ml.Dice(data, dice_ml.Model(Indexed(), backend="sklearn"), method=method)

    def search(row, target):
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002 (DiCE draws from the global generators)
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            try:
                found = explainer.generate_counterfactuals(row, 1, desired_class=target)
            except Exception as error:
                if "No counterfactuals found" not in str(error):
                    raise
                return None
        answer = found.cf_examples_list[0]
        sparser = answer.final_cfs_df_sparse
        return (answer.final_cfs_df if sparser is None else sparser)[X.columns]

    return search


def trials(model: Model, search, cases, budget: float = np.inf) -> pd.DataFrame:
    """Seconds and distance per case, until the budget is spent; NaN where no valid row came."""
    results = []
    for row, target in cases:
        start = time.perf_counter()
        found = search(row.copy(), target)
        seconds = time.perf_counter() - start
        valid = found is not None and model.class_indices(found)[0] == target
        results.append((seconds, distance(model, row, found) if valid else np.nan))
        if (budget := budget - seconds) < 0:
            break
    return pd.DataFrame(results, columns=["seconds", "distance"])


def measure(data: datasets.Dataset, rows: int, budget: float) -> tuple[tuple, list[tuple]]:
    """A line of polysep's table, and the lines of DiCE's."""
    rng, (train, test) = np.random.default_rng(0), next(data.splits())
    # DiCE moves an integer column in integer steps, and knows text only as objects.
    X = data.X.astype({c: float if t.kind in "if" else object for c, t in data.X.dtypes.items()})
    model = MaxMinClassifier(n_jobs=1).fit(X.iloc[train], data.y[train]).model_
    n_classes, cases = len(model.classes), []
    for row in (X.iloc[[index]] for index in rng.permutation(test)[:rows]):
        target = (model.class_indices(row)[0] + rng.integers(1, n_classes)) % n_classes
        cases.append((row, int(target)))
    radii = [geometry.radius(model, row) for row, _ in cases]  # first, to load the kernels
    ours, lines = trials(model, polysep_search(model), cases), []
    for method in METHODS if budget else []:
        theirs = trials(model, dice_search(model, X.iloc[train], method), cases, budget)
        ratios = theirs / ours[: len(theirs)]
        distances = ratios.distance.median(), f"{ratios.distance.min():.3f}"
        lines.append(
            (data.name, method, _valid(theirs), *distances, f"{ratios.seconds.median():.1f}")
        )
    seconds = f"{ours.seconds.median():.3f}", ours.seconds.max()
    sizes = n_classes, model.n_planes, len(model.encoding.curved)
    return (data.name, *sizes, _valid(ours), *seconds, (radii / ours.distance).median()), lines


def _valid(results: pd.DataFrame) -> str:
    return f"{results.distance.count()} of {len(results)}"


def run(
    folder: Path,
    sets: Annotated[str, typer.Option(help="Comma-separated.")] = "pima,heart,spambase,pendigits",
    rows: Annotated[int, typer.Option(help="Test rows per set.")] = 30,
    budget: Annotated[float, typer.Option(help="Seconds per set and DiCE method; 0 for none.")] = 4,
) -> None:
    """Counterfactuals beside DiCE's, on the sets in FOLDER."""
    warnings.filterwarnings("ignore", module="dice_ml")
    results = [measure(datasets.read(folder, name), rows, budget) for name in sets.split(",")]
    markdown.heading(
        "Set", "Classes", "Planes", "Curves", "Valid", "Median s", "Slowest s", "Radius"
    )
    for line, _ in results:
        markdown.row(*line)
    markdown.heading(
        "Set", "DiCE's method", "Valid", "Median distance", "Least distance", "Median time"
    )
    for line in (line for _, lines in results for line in lines):
        markdown.row(*line)
