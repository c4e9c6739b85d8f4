"""Error, log loss, AUC, fit time, time per predicted row and model size, side by side."""

import time
import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.contestants import CONTESTANTS, Peer

LARGE = 100_000  # rows; a kernel SVM cannot follow, so such sets run only when named
COSTS = ["fit_s", "predict_us", "size_kb"]
MEASURES = ["error", "log_loss", "auc", *COSTS]
LEAST_PROBABILITY = 1e-6
LOSS_SLACK = 0.05  # added to log losses, so that an easy set cannot dominate a ratio
REFERENCES = ("svm", "catboost")


def best_time(call, budget: float = 0.05) -> float:
    """The fastest of as many calls as fit in the budget, in seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def probability_scores(probabilities, classes, y) -> dict[str, float]:
    """Log loss, and the mean AUC of each class against the rest. A label may be of no class."""
    truth = y[:, None] == np.asarray(classes)
    own = (probabilities * truth).sum(axis=1).clip(LEAST_PROBABILITY)
    tested = np.flatnonzero(truth.any(axis=0))
    aucs = [roc_auc_score(truth[:, label], probabilities[:, label]) for label in tested]
    return {"log_loss": -np.log(own).mean(), "auc": np.mean(aucs)}


def score_split(contestant: Peer, data: datasets.Dataset, train, test) -> dict[str, float]:
    X, held = contestant.prepare(data.X.iloc[train], data.X.iloc[test])
    start = time.perf_counter()
    fitted = contestant.fit(X, data.y[train])
    scores = {
        "fit_s": time.perf_counter() - start,
        "error": 100 * np.mean(contestant.predict(fitted, held) != data.y[test]),
        "log_loss": np.nan,
        "auc": np.nan,
        "predict_us": 1e6 * best_time(lambda: contestant.predict(fitted, held)) / len(test),
        "size_kb": contestant.size(fitted) / 1000,
        "planes": fitted.model_.n_planes if hasattr(fitted, "model_") else np.nan,
        "tested": len(test),
    }
    if hasattr(fitted, "predict_proba"):
        scores |= probability_scores(fitted.predict_proba(held), fitted.classes_, data.y[test])
    return scores


def score(contestant: Peer, data: datasets.Dataset) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):  # rare classes upset stratified folds
        splits = pd.DataFrame(score_split(contestant, data, *split) for split in data.splits())
    return {**splits.mean(), "tested": splits["tested"].sum()}


def ratios(results: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each contestant's figures over the reference's: the geometric mean over sets."""
    figures = results.set_index(["contestant", "set"])
    figures["error"] += np.maximum(0.5, 100 / figures["tested"])  # half a point, or one tested row
    if "log_loss" in figures:
        figures["log_loss"] += LOSS_SLACK
    logs = np.log(figures.filter(["error", "log_loss", *COSTS]))
    return np.exp(logs.sub(logs.loc[reference], level="set").groupby("contestant").mean())


def warm_up(contestant: Peer) -> float:
    """Seconds for a first tiny fit and prediction, which compile or load the kernels."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        prepared = contestant.prepare(X, X)[0]
        contestant.fit(prepared, X["a"].to_numpy() > 0).predict(prepared)
    return time.perf_counter() - start


def run(
    folder: Path,
    sets: Annotated[str, typer.Option(help="Comma-separated; default: all but the large.")] = "",
    contestants: Annotated[
        str, typer.Option(help=f"Comma-separated, of {', '.join(CONTESTANTS)}.")
    ] = "polysep,svm,lightgbm",
    cores: int = 1,
    max_planes: Annotated[int | None, typer.Option(help="polysep's cap.")] = None,
    seed: Annotated[int, typer.Option(help="polysep's seed.")] = 0,
    output: Annotated[Path | None, typer.Option(help="Also write the rows as CSV.")] = None,
) -> None:
    """polysep beside its peers, on the sets in FOLDER."""
    small = [name for name, entry in datasets.manifest(folder).items() if entry["rows"] < LARGE]
    options = {"polysep": {"max_planes": max_planes, "random_state": seed}}
    field = {
        name: CONTESTANTS[name](cores, **options.get(name, {})) for name in contestants.split(",")
    }
    for name, contestant in field.items():
        print(f"{name}: first call {warm_up(contestant):.2f} s")
    print(f"{'set':18}{'contestant':12}{''.join(f'{measure:>11}' for measure in MEASURES)}")
    rows = []
    with threadpool_limits(cores):
        for data in (datasets.read(folder, name) for name in (sets.split(",") if sets else small)):
            for name, contestant in field.items():
                row = {"set": data.name, "contestant": name, **score(contestant, data)}
                rows.append(row)
                figures = "".join(f"{row[measure]:11.4f}" for measure in MEASURES)
                print(f"{data.name:18}{name:12}{figures}", flush=True)
    results = pd.DataFrame(rows)
    if output:
        results.to_csv(output, index=False, float_format="%.5g")
    for reference in filter(field.__contains__, REFERENCES):
        table = ratios(results, reference).to_string(float_format="%.4g")
        print(f"\nRatios to {reference}:\n{table}")
