"""Every feature, timed through each interface on tables of extreme shapes. It needs Unix."""

import cProfile
import pstats
import re
import resource
import signal
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import product
from typing import Annotated

import typer
from numba.core.event import install_recorder
from threadpoolctl import threadpool_limits

from benchmarks import jobs, markdown
from benchmarks.generated import CONTAINERS

EXTREMES = ["tiny", "tall", "wide", "classes"]
TARGETS = {
    "Model.predict one row, small, array": "10 µs, 0.1",
    "polysep --help": "300 ms",
    "polysep predict, small, csv": "1 s",
    "fit MaxMin, iris": "500 ms",
}
BUDGET = 0.2  # Seconds of repeats, of which the fastest counts.
LONG = 1.5  # A call of more seconds is not repeated: warming up is a small part of it.
BATCH = 1e-3  # Quicker calls are timed many at once, as reading the clock takes a microsecond.
PROFILED = 25  # Lines of a profile.

Cases = Iterator[tuple[str, Callable[[], jobs.Job]]]


def _fits() -> Cases:
    yield "fit MaxMin, iris", partial(jobs.fit, "MaxMin", "SVC", "iris")
    peers = {
        "MaxMin": "LightGBM",
        "Linear": "LogisticRegression",
        "Quadratic": "",
        "discrete-gradient": "",
    }
    for (name, peer), shape in product(peers.items(), ["small", *EXTREMES]):
        if peer == "LightGBM" and shape in ("wide", "classes"):
            peer = "SVC"  # the trees would take longer than the limit
        yield f"fit {name}, {shape}", partial(jobs.fit, name, peer, shape)
    for container in list(CONTAINERS)[1:]:
        shape = "wide" if container == "sparse" else "small"
        yield f"fit MaxMin, {shape}, {container}", partial(jobs.fit, "MaxMin", "", shape, container)
    for shape in "tiny", "small", "wide":
        yield f"separate, {shape}", partial(jobs.separation, shape)


def _answers() -> Cases:
    calls = [("Model.predict", rows, "small", kind) for rows in (1, None) for kind in CONTAINERS]
    calls += [("Model.predict", None, "tall", kind) for kind in list(CONTAINERS)[:5]]
    calls += [("Model.predict", None, "wide", kind) for kind in ("pandas", "Polars", "sparse")]
    calls += [("Model.predict", None, shape, "array") for shape in ("wide", "classes")]
    calls += [("Model.predict_proba", None, shape, "array") for shape in ("tall", "classes")]
    calls += [("MaxMin.predict", 1, "small", kind) for kind in ("array", "pandas")]
    calls += [("Linear.predict", None, shape, "array") for shape in ("tall", "wide")]
    for call, rows, shape, kind in calls:
        peer = "SVC" if shape == "small" else "LogisticRegression"
        peer = "" if "text" in kind else peer
        name = f"{call}{' one row' * (rows == 1)}, {shape}, {kind}"
        yield name, partial(jobs.answer, call, peer, rows, shape, kind)


def _features() -> Cases:
    for name, shape in product(["load", *jobs.FEATURES], EXTREMES[1:]):
        yield f"{name}, {shape}", partial(jobs.feature, name, shape)


def _commands() -> Cases:
    yield "polysep --help", partial(jobs.command, "--help")
    runs = [(name, "small", "csv") for name in list(jobs.COMMANDS)[1:]]
    runs += [("fit", "tall", "csv"), ("predict", "wide", "csv")]
    runs += [("predict", "tall", "csv"), ("predict", "tall", "parquet")]
    runs += [("predict", "wide", "libsvm"), ("evaluate", "classes", "csv")]
    for words in runs:
        yield f"polysep {', '.join(words)}", partial(jobs.command, *words)


def _solvers() -> Cases:
    peers = {"accpm": "BFGS", "discrete_gradient": "Powell"}
    for (solver, peer), size in product(peers.items(), [2, 50]):
        yield f"{solver}, {size} variables", partial(jobs.solve, solver, peer, size)


def cases() -> dict[str, Callable[[], jobs.Job]]:
    return dict([*_fits(), *_answers(), *_features(), *_commands(), *_solvers()])


def run(
    only: Annotated[str, typer.Argument(help="A regular expression for the cases' names.")] = "",
    limit: Annotated[float, typer.Option(help="Give up a call after so many seconds.")] = 20,
    profile: Annotated[bool, typer.Option(help="Also show where polysep's time goes.")] = False,
) -> None:
    """CPU time of each feature through each interface, on one thread, beside a peer's."""
    markdown.heading("Case", "polysep", "Peer", "Peer's time", "Ratio", "Target")
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for name, prepare in cases().items():
            if re.search(only, name):
                job = prepare()
                markdown.row(name, *_cells(job, limit), TARGETS.get(name, ""))
                if profile:
                    _profile(job.ours, limit)


def _cells(job: jobs.Job, limit: float) -> list[str]:
    ours = _fastest(job.ours, limit)
    if job.theirs is None:
        return [_spelled(ours, limit), "", "", ""]
    theirs = _fastest(job.theirs, limit)
    ratio = float(f"{ours / theirs:.2g}")
    known = max(ours, theirs) < limit
    return [_spelled(ours, limit), job.peer, _spelled(theirs, limit), f"{ratio:g}" if known else ""]


def _profile(call: Callable, limit: float) -> None:
    with cProfile.Profile() as profiler:
        _seconds(call, 1, limit)
    pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(PROFILED)


def _fastest(call: Callable, limit: float) -> float:
    with install_recorder("numba:compile") as compiled:
        first = _seconds(call, 1, limit)
    if first > LONG and not compiled.buffer:
        return first
    times = [_seconds(call, 1, limit)]
    count = max(1, int(BATCH / times[0]))
    while count * sum(times) < BUDGET:
        times.append(_seconds(call, count, limit))
    return min(first, *times)


def _seconds(call: Callable, count: int, limit: float) -> float:
    """The mean CPU time of `count` calls, child processes included; `limit` if they reach it."""

    def watch(*_: object) -> None:
        if _clock() - start > limit:
            raise TimeoutError

    signal.signal(signal.SIGALRM, watch)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)  # a timer of CPU time would coarsen that clock
    start = _clock()
    try:
        for _ in range(count):
            call()
        return (_clock() - start) / count
    except TimeoutError:
        return limit
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _clock() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _spelled(seconds: float, limit: float) -> str:
    if seconds >= limit:
        return f"over {limit:g} s"
    seconds = float(f"{seconds:.3g}")
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"
