"""Each thing that a user does, as a call to time, beside a peer's call for the same job."""

import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchmarks.contestants import LightGBM
from benchmarks.generated import held, table, written
from polysep import (
    LinearClassifier,
    MaxMinClassifier,
    QuadraticClassifier,
    export,
    geometry,
    load,
    optimize,
    plot,
    separate,
)

ESTIMATORS = {
    "MaxMin": MaxMinClassifier,
    "Linear": LinearClassifier,
    "Quadratic": QuadraticClassifier,
    "discrete-gradient": partial(MaxMinClassifier, method="discrete-gradient"),
}
PEERS = {
    "LightGBM": LightGBM().fit,
    "LogisticRegression": lambda X, y: LogisticRegression(max_iter=1000).fit(X, y),
    "SVC": lambda X, y: SVC().fit(X, y),
}
FEATURES = {  # of a model and its training table
    "save": lambda model, X, y: model.save("saved.json"),
    "print": lambda model, X, y: str(model),
    "to_c": lambda model, X, y: export.to_c(model),
    "to_onnx": lambda model, X, y: export.to_onnx(model),
    "to_sql": lambda model, X, y: export.to_sql(model, "duckdb", "rows"),
    "lp_text": lambda model, X, y: geometry.lp_text(model, 0),
    "constraints": lambda model, X, y: geometry.constraints(model, 0),
    "explain": lambda model, X, y: geometry.explain(model, X[0]),
    "counterfactual": lambda model, X, y: geometry.counterfactual(
        model, X[0], int(model.predict(X[:1])[0] == 0)
    ),
    "plot.regions": lambda model, X, y: _drawn(plot.regions, model, X, y),
    "plot.path": lambda model, X, y: _drawn(plot.path, model),
    "plot.contributions": lambda model, X, y: _drawn(plot.contributions, model, X[0]),
}
COMMANDS = {
    "--help": "",
    "fit": "{data} -o fitted.json",
    "predict": "{model} {data} -o predicted.csv",
    "evaluate": "{model} {data}",
    "show": "{model}",
    "explain": "{model} {data} --row 0",
    "export": "{model} -o model.c",
    "plot": "{model} {data} -o picture.png",
}
READERS = {
    "csv": "import polars; polars.read_csv('{}')",
    "parquet": "import polars; polars.read_parquet('{}')",
    "libsvm": "import sklearn.datasets as d; d.load_svmlight_file('{}')",
}


class Job(NamedTuple):
    ours: Callable[[], object]
    peer: str = ""
    theirs: Callable[[], object] | None = None


_FITTED = {}  # A timed fit leaves its result here, so that later jobs need not fit again.


def _fit(name: str, shape: str, container: str = "array"):
    X, y = held(shape, container)
    fitted = PEERS[name](X, y) if name in PEERS else ESTIMATORS[name](n_jobs=1).fit(X, y)
    _FITTED[name, shape, container] = fitted
    return fitted


def _fitted(name: str, shape: str, container: str = "array"):
    key = name, shape, container
    return _FITTED[key] if key in _FITTED else _fit(*key)


def fit(name: str, peer: str, shape: str, container: str = "array") -> Job:
    held(shape, container)
    ours, theirs = (partial(_fit, who, shape, container) for who in (name, peer))
    return Job(ours, peer, theirs if peer else None)


def answer(call: str, peer: str, rows: int | None, shape: str, container: str = "array") -> Job:
    """`call` is a method of the default `Model` or of an estimator, such as `Linear.predict`."""
    owner, method = call.split(".")
    trained_on = container if shape == "small" else "array"  # a large fit serves every container
    ours = _fitted(owner.replace("Model", "MaxMin"), shape, trained_on)
    X = held(shape, container)[0][:rows]
    theirs = partial(getattr(_fitted(peer, shape, trained_on), method), X) if peer else None
    return Job(partial(getattr(ours.model_ if owner == "Model" else ours, method), X), peer, theirs)


def feature(name: str, shape: str) -> Job:
    if name == "load":
        return Job(partial(load, _saved(shape)))
    return Job(partial(FEATURES[name], _fitted("MaxMin", shape).model_, *table(shape)))


def command(name: str, shape: str = "small", extension: str = "csv") -> Job:
    """A whole process. The peer of `predict` only starts and reads the same file."""
    data = written(shape, extension, Path())
    words = COMMANDS[name].format(model=_saved(shape), data=data).split()
    words += ["--index-base", "0"] if extension == "libsvm" else []
    ours = partial(_python, "-m", "polysep", name, *words)
    if name != "predict":
        return Job(ours)
    peer = "load_svmlight_file" if extension == "libsvm" else "Polars"
    return Job(ours, f"{peer}, reading", partial(_python, "-c", READERS[extension].format(data)))


def separation(shape: str) -> Job:
    X, y = table(shape)
    return Job(partial(separate, X[y == 0], X[y != 0]))


def solve(solver: str, peer: str, size: int) -> Job:
    """A least-absolute-deviations fit, which each method runs until its own default stop."""
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(5 * size, size)), rng.normal(size=5 * size)
    jac = (lambda x: np.sign(A @ x - b) @ A) if solver == "accpm" else None
    run = partial(minimize, lambda x: np.abs(A @ x - b).sum(), np.zeros(size), jac=jac)
    return Job(partial(run, method=getattr(optimize, solver)), peer, partial(run, method=peer))


@cache
def _saved(shape: str) -> str:
    _fitted("MaxMin", shape).model_.save(path := f"{shape}.json")
    return path


def _drawn(draw: Callable, *arguments) -> None:
    from matplotlib.figure import Figure

    draw(*arguments, ax=Figure().subplots()).figure.savefig("picture.png")


def _python(*words: str) -> None:
    subprocess.run([sys.executable, *words], stdout=subprocess.DEVNULL, check=True)
