"""Error, fit time, time per predicted row and model size, side by side in one run."""

import time
import warnings
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from benchmarks.contestants import CONTESTANTS, Peer

LARGE = 100_000  # rows; a kernel SVM cannot follow, so such sets run only when named
COSTS = ["fit_s", "predict_us", "size_kb"]


def best_time(call, budget: float = 0.05) -> float:
    """The fastest of as many calls as fit in the budget, in seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def score_split(contestant: Peer, data: datasets.Dataset, train, test) -> dict[str, float]:
    X, held = contestant.prepare(data.X.iloc[train], data.X.iloc[test])
    start = time.perf_counter()
    fitted = contestant.fit(X, data.y[train])
    return {
        "fit_s": time.perf_counter() - start,
        "error": 100 * np.mean(fitted.predict(held) != data.y[test]),
        "predict_us": 1e6 * best_time(lambda: fitted.predict(held)) / len(test),
        "size_kb": contestant.size(fitted) / 1000,
        "planes": fitted.model_.n_planes if hasattr(fitted, "model_") else np.nan,
        "tested": len(test),
    }


def score(contestant: Peer, data: datasets.Dataset) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):  # rare classes upset stratified folds
        splits = pd.DataFrame(score_split(contestant, data, *split) for split in data.splits())
    return {**splits.mean(), "tested": splits["tested"].sum()}


def ratios(results: pd.DataFrame) -> pd.DataFrame:
    """Each contestant's figures over the tuned SVM's: the geometric mean over sets."""
    slack = np.maximum(0.5, 100 / results["tested"])  # half a point, or one tested row
    padded = results.assign(error=results["error"] + slack)
    logs = np.log(padded.set_index(["contestant", "set"]).filter(["error", *COSTS]))
    return np.exp(logs.sub(logs.loc["svm"], level="set").groupby("contestant").mean())


def warm_up(contestant: Peer) -> float:
    """Seconds for a first tiny fit and prediction, which compile or load the kernels."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    start = time.perf_counter()
    contestant.fit(X.to_numpy(), X["a"].to_numpy() > 0).predict(X.to_numpy())
    return time.perf_counter() - start


def run(
    folder: Path,
    sets: Annotated[str, typer.Option(help="Comma-separated; default: all but the large.")] = "",
    contestants: str = ",".join(CONTESTANTS),
    cores: int = 1,
    max_planes: Annotated[int | None, typer.Option(help="polysep's cap.")] = None,
    output: Annotated[Path | None, typer.Option(help="Also write the rows as CSV.")] = None,
) -> None:
    """polysep beside a tuned RBF SVM and LightGBM, on the sets in FOLDER."""
    small = [name for name, entry in datasets.manifest(folder).items() if entry["rows"] < LARGE]
    options = {"polysep": {"max_planes": max_planes}}
    field = {
        name: CONTESTANTS[name](cores, **options.get(name, {})) for name in contestants.split(",")
    }
    for name, contestant in field.items():
        print(f"{name}: first call {warm_up(contestant):.2f} s")
    print(f"{'set':16}{'contestant':12}{'error %':>9}{'fit s':>10}{'us/row':>10}{'kB':>10}")
    rows = []
    with threadpool_limits(cores):
        for data in (datasets.read(folder, name) for name in (sets.split(",") if sets else small)):
            for name, contestant in field.items():
                rows.append(
                    row := {"set": data.name, "contestant": name, **score(contestant, data)}
                )
                costs = "".join(f"{row[cost]:10.3f}" for cost in COSTS)
                print(f"{data.name:16}{name:12}{row['error']:9.2f}{costs}", flush=True)
    results = pd.DataFrame(rows)
    if output:
        results.to_csv(output, index=False, float_format="%.5g")
    if "svm" in field:
        print(f"\nRatios to the tuned SVM:\n{ratios(results).to_string(float_format='%.4g')}")
