"""The ACCPM paper's experiment, and problem (5) timed beside HiGHS."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.optimize import linprog
from scipy.stats import gmean, iqr
from sklearn.model_selection import RepeatedKFold
from sklearn.svm import LinearSVC

from benchmarks import datasets
from benchmarks.compare import best_time
from benchmarks.contestants import Peer
from benchmarks.markdown import heading, row
from polysep import LinearClassifier, QuadraticClassifier

FOLDS = 10
CUTS = 100  # the paper stops after a fixed number, but does not say which
PROBLEM_5 = {"alpha": 0, "class_weight": "balanced", "n_jobs": 1}
AS_IN_PAPER = {**PROBLEM_5, "keep": "errors", "max_iter": CUTS}
FORMS = {
    "L": partial(LinearClassifier, **AS_IN_PAPER),
    "QD": partial(QuadraticClassifier, "diagonal", **AS_IN_PAPER),
    "QT": partial(QuadraticClassifier, "full", **AS_IN_PAPER),
    "default": partial(LinearClassifier, n_jobs=1),
    "SVM": partial(LinearSVC, dual=False),
}
# The paper's Table 2: mean, median and interquartile range of the error in %, and the form.
PUBLISHED = {
    "breast_cancer": (0.76, 0.73, 0.24, "L"),
    "cards": (7.44, 7.57, 0.07, "L"),
    "chess": (1.51, 1.50, 0.09, "L"),
    "german": (19.65, 19.85, 0.70, "L"),
    "heart": (5.89, 5.88, 1.00, "L"),
    "hepatitis": (2.69, 2.90, 2.19, "L"),
    "house_votes": (0.51, 0.46, 0.35, "L"),
    "ionosphere": (2.59, 2.56, 0.29, "QD"),
    "liver": (21.17, 21.46, 1.17, "QT"),
    "monks3": (0.36, 0.36, 0.00, "QT"),
    "musk": (7.23, 7.22, 0.24, "L"),
    "pima": (16.31, 16.34, 0.71, "L"),
    "promoters": (2.53, 2.36, 1.41, "L"),
    "sonar": (8.43, 8.43, 0.52, "L"),
    "spambase": (6.74, 6.75, 0.16, "L"),
    "tictactoe": (0.07, 0.00, 0.07, "QT"),
    "titanic": (20.63, 20.65, 0.14, "QT"),
    "wdbc": (0.35, 0.35, 0.26, "L"),
    "wpbc": (6.07, 6.16, 0.97, "L"),
}
TIMED = ["spambase", "letter", "shuttle"]
CURVED = ["tictactoe", "letter", "musk"]
TIMING_SECONDS = 0.5  # each task is repeated for this long


def run(
    folder: Annotated[Path, typer.Argument(help="The folder of benchmark sets.")],
    sets: Annotated[list[str] | None, typer.Argument(help="Only these sets.")] = None,
    form: Annotated[list[str] | None, typer.Option(help=f"Columns, from {list(FORMS)}.")] = None,
    repeats: Annotated[int, typer.Option(help="Rounds of ten-fold cross-validation.")] = 10,
    timing: Annotated[bool, typer.Option(help="Time problem (5) beside HiGHS instead.")] = False,
    quadric: Annotated[bool, typer.Option(help="Score the default quadric instead.")] = False,
) -> None:
    """The ACCPM paper's ten times ten-fold protocol on its 19 sets, beside its Table 2."""
    if timing:
        _time_table([datasets.read(folder, name) for name in sets or TIMED])
        return
    if quadric:
        _quadric_table([datasets.read(folder, name) for name in sets or CURVED])
        return
    forms = form or ["L", "QD", "QT", "SVM"]
    heading("Set", "Table 2", *forms)
    for name in sets or PUBLISHED:
        data, (*published, published_form) = datasets.read(folder, name), PUBLISHED[name]
        errors = (_cross_validated(data, each, repeats) for each in forms)
        cells = [_cell(e.mean(), np.median(e), iqr(e)) for e in errors]
        row(name, f"{_cell(*published)} {published_form}", *cells)


def _cross_validated(data: datasets.Dataset, form: str, repeats: int) -> np.ndarray:
    """The error of each round, in %."""
    wrong = []
    for rows in RepeatedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0).split(data.y):
        train, test = (data.X.iloc[part] for part in rows)
        if form == "SVM":
            train, test = Peer().prepare(train, test)
        predicted = FORMS[form]().fit(train, data.y[rows[0]]).predict(test)
        wrong.append(np.count_nonzero(predicted != data.y[rows[1]]))
    return 100 * np.reshape(wrong, (repeats, FOLDS)).sum(axis=1) / len(data.y)


def _quadric_table(sets: list[datasets.Dataset]) -> None:
    heading("Set", "`QuadraticClassifier()`, error in %")
    for data in sets:
        scores = [
            QuadraticClassifier()
            .fit(data.X.iloc[train], data.y[train])
            .score(data.X.iloc[test], data.y[test])
            for train, test in data.splits()
        ]
        row(data.name, _cell(100 * (1 - np.mean(scores))))


def _time_table(sets: list[datasets.Dataset]) -> None:
    heading("Set", "HiGHS, ms", "`auto`, ms", "Speed-up", "`accpm`, ms", "Larger gap to HiGHS")
    speed_ups = []
    for data in sets:
        classes, counts = np.unique(data.y, return_counts=True)
        y = (data.y == classes[counts.argmax()]).astype(int)
        signs, costs = 2 * y - 1, 1 / np.bincount(y)[y]
        highs, optimum = _timed(
            partial(_dual_optimum, Peer().prepare(data.X, data.X)[0], signs, costs)
        )
        times, gaps = [], []
        for solver in ("auto", "accpm"):
            spent, fitted = _timed(
                partial(LinearClassifier(solver=solver, **PROBLEM_5).fit, data.X, y)
            )
            value = costs @ np.maximum(1 - signs * fitted.decision_function(data.X), 0)
            times.append(spent)
            gaps.append(abs(value / optimum - 1))
        speed_ups.append(highs / times[0])
        figures = (f"{figure:,.0f}" for figure in (highs, times[0], speed_ups[-1], times[1]))
        row(data.name, *figures, f"{max(gaps):.0e}")
    row("Geometric mean", "", "", f"{gmean(speed_ups):.0f}", "", "")


def _dual_optimum(X: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> float:
    """One bounded variable per row and one equation per column: HiGHS's faster form."""
    signed = np.column_stack([X, np.ones(len(X))]).T * signs
    bounds = np.column_stack([np.zeros_like(costs), costs])
    return -linprog(-np.ones(len(X)), A_eq=signed, b_eq=np.zeros(len(signed)), bounds=bounds).fun


def _timed(task: Callable) -> tuple:
    """The least time in milliseconds, and the result."""
    result = task()
    return 1000 * best_time(task, TIMING_SECONDS), result


def _cell(*figures: float) -> str:
    return " / ".join(f"{figure:.2f}" for figure in figures)
