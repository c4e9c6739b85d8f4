"""Fit and predict on Dask, against the same calls in memory."""

import os
import signal
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

from polysep import LinearClassifier, MaxMinClassifier, QuadraticClassifier
from polysep.estimators.partitioned import partitioned
from polysep.training import data, partitions
from polysep.training.smooth import streaming
from tests.large import clusters, small_limits

pytestmark = pytest.mark.usefixtures("limits")


@pytest.fixture(scope="module")
def limits():
    with small_limits(), dask.config.set(scheduler="sync"):
        yield


@pytest.fixture(scope="module")
def task():
    return clusters()


@pytest.fixture(scope="module")
def fitted(limits, task):
    return MaxMinClassifier(32).fit(*(da.from_array(part, 10_000) for part in task[:2]))


def awkward(n_rows):
    """Sorted by class, with an empty partition, and categories that differ between the others."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=n_rows), "code": rng.choice(["1", "2"], n_rows)})
    frame["label"] = np.where(frame["size"] + rng.normal(size=n_rows) > 0, "yes", "no")
    frame.loc[(frame["label"] == "yes") & (frame["size"] < 0), "code"] = "3"
    frame.loc[5, "size"] = np.nan
    frame = frame.sort_values("label", ignore_index=True)
    cuts = [0, n_rows // 3, n_rows // 3, 3 * n_rows // 4, n_rows]
    parts = [frame[a:b].astype({"code": "category"}) for a, b in pairwise(cuts)]
    lazy = dd.from_map(lambda k: parts[k], range(4), meta=parts[1], enforce_metadata=False)
    return frame.astype({"code": "category"}), lazy


def fit(estimator, frame, **beside):
    return estimator.fit(frame[["size", "code"]], frame["label"], **beside)


@pytest.mark.parametrize("kind", [MaxMinClassifier, LinearClassifier, QuadraticClassifier])
def test_a_small_table_gives_the_model_that_it_gives_in_memory(kind):
    frame, lazy = awkward(300)
    ours, theirs = fit(kind(), lazy), fit(kind(), frame)
    assert ours.model_.encoding == theirs.model_.encoding
    assert ours.feature_names_in_.tolist() == ["size", "code"]
    np.testing.assert_array_equal(ours.model_.surfaces.weights, theirs.model_.surfaces.weights)


@pytest.mark.parametrize("solver", ["accpm", "interior-point"])
def test_a_convex_fit_is_the_optimum_over_every_partition(solver, monkeypatch):
    frame, lazy = awkward(9000)
    estimator = LinearClassifier(alpha=0, class_weight="balanced", solver=solver, tol=1e-5)
    sides = np.where(frame["label"] == "yes", 1, -1)

    def objective(table):
        errors = (1 - sides * fit(estimator, table).model_.decision_function(frame)).clip(0)
        return errors[sides > 0].mean() + errors[sides < 0].mean()

    ours = objective(lazy)
    monkeypatch.setattr(data, "SAMPLE_ROWS", len(frame))
    assert ours == pytest.approx(objective(frame), rel=1e-4)


def test_a_sorted_table_does_as_well_as_in_memory(fitted, task):
    in_memory = MaxMinClassifier(32).fit(*task[:2])
    assert fitted.score(*task[2:]) > in_memory.score(*task[2:]) - 0.02


def test_a_large_frame_keeps_a_category_of_one_partition():
    frame, lazy = awkward(9000)
    found = fit(MaxMinClassifier(4), lazy).predict(frame[["size", "code"]])
    assert set(found[frame["code"] == "3"]) == {"yes"}


def test_the_shuffle_mixes_classes_keeps_groups_whole_and_thins_fairly(monkeypatch):
    monkeypatch.setattr(partitions, "MOST_BLOCKS", 3)
    rows, rng = da.arange(60_000, chunks=7000), np.random.default_rng(0)
    prepared = data.prepare(*partitioned(rows[:, None], rows // 30_000, 2.0, rows % 97, None), rng)
    shards = prepared.shuffled(lambda rows: rows, rng)
    blocks = shards.fold([], [(lambda found, rows: [*found, rows], k) for k in range(3)])
    held, *shuffled = (block.X for block in [shards.held, *blocks])
    shuffled = np.concatenate(shuffled)
    assert len(np.unique(shuffled)) == len(shuffled) < 25_000
    assert not np.isin(held % 97, shuffled % 97).any()
    assert all(abs(block.labels.mean() - 0.5) < 0.03 for block in blocks)
    assert sum(b.weights.sum() for b in blocks) == pytest.approx(120_000 * 11 / 12, rel=0.04)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_answers_are_lazy_and_those_of_memory(method, fitted, task):
    frame, lazy = awkward(300)
    columns, test = ["size", "code"], task[2]
    for estimator, table, whole in [
        (fit(LinearClassifier(), frame), lazy[columns], frame[columns]),
        (fitted, da.from_array(test, (3000, 3)), test),
    ]:
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was computed.")):
            answer = getattr(estimator, method)(table)
        assert isinstance(answer, da.Array)
        np.testing.assert_array_equal(answer.compute(), getattr(estimator, method)(whole))


def test_a_score_is_summed_over_the_partitions():
    frame, lazy = awkward(300)
    estimator, columns, weights = fit(LinearClassifier(), frame), ["size", "code"], np.arange(300)
    wanted = estimator.score(frame[columns], frame["label"], weights)
    assert estimator.score(lazy[columns], lazy["label"], weights) == pytest.approx(wanted)


def test_labels_and_weights_are_matched_to_rows_however_they_are_cut():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 2)), rng.integers(4, size=90)
    weights = (y != 3) * rng.integers(3, size=90)
    wanted = LinearClassifier().fit(X, y, weights).decision_function(X)
    array, frame = da.from_array(X, (40, 1)), dd.from_array(X, 25)
    for given in [
        (array, da.from_array(y, 30), list(weights)),
        (array.map_blocks(sparse.csr_matrix), y, dd.from_array(weights, 50)),
        (frame, pd.Series(y), da.from_array(weights, 10)),
    ]:
        found = LinearClassifier().fit(*given)
        assert found.classes_.tolist() == [0, 1, 2, 3]
        np.testing.assert_allclose(found.decision_function(X), wanted)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        (np.zeros(8), "only one class"),
        (np.arange(7) % 2, "8 rows, but the target 7"),
        (np.linspace(0, 1, 8), "continuous"),
        (np.array([0, 1, 0, 1, 0, np.nan, 0, 1]), "Partition 1: There are missing values"),
        (["a"] * 4 + [1] * 4, "text and numbers are mixed"),
    ],
)
def test_a_bad_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        LinearClassifier().fit(da.arange(8, chunks=4)[:, None], y)


@pytest.mark.filterwarnings("error::UserWarning")
def test_rows_whose_order_may_change_are_not_fitted():
    frame = pd.DataFrame({"x": np.arange(60.0) + 0.5, "key": np.arange(60) % 7})
    frame["label"] = frame["x"] > 30
    lazy = dd.from_pandas(frame, npartitions=3).shuffle("key", shuffle_method="disk")
    estimator = LinearClassifier(alpha=0).fit(lazy[["x"]], lazy["label"])  # one shuffle for both
    assert estimator.score(lazy[["x"]], lazy["label"]) == 1
    with pytest.raises(ValueError, match="the answers may not line up"):
        estimator.predict(lazy[["x"]])
    for X, y in (lazy[["x"]].values, lazy["label"]), (lazy[["x"]], lazy["label"].compute()):
        with pytest.raises(ValueError, match="the target may not line up"):
            LinearClassifier(alpha=0).fit(X, y)
    fixed = lazy.persist()
    assert (estimator.predict(fixed[["x"]]).compute() == fixed["label"].compute()).all()


def test_other_columns_are_refused_before_anything_is_computed(fitted):
    with pytest.raises(ValueError, match="expecting 8 features"):
        fitted.predict(da.zeros((5, 3)))


def test_a_cluster_that_loses_a_worker_gives_the_same_model(fitted, task, monkeypatch):
    descend, victims = streaming.Stream.descend, []

    def after_a_death(self, planes, *rest):
        if victims and len(planes.offsets) > 1:
            os.kill(victims.pop(), signal.SIGKILL)
        return descend(self, planes, *rest)

    monkeypatch.setattr(streaming.Stream, "descend", after_a_death)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        victims.append(min(client.run(os.getpid).values()))
        found = MaxMinClassifier(32).fit(*(da.from_array(part, 10_000) for part in task[:2]))
    assert not victims
    np.testing.assert_array_equal(found.model_.surfaces.weights, fitted.model_.surfaces.weights)
