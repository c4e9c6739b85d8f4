"""Tables larger than the sample, which is made small here so that the tests are quick."""

import gc
import logging
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import brier_score_loss

from polysep import MaxMinClassifier
from polysep.estimators.inputs import labelled
from polysep.model.table import as_table
from polysep.training import data
from polysep.training.smooth import streaming, tuning
from tests.large import SAMPLE, clusters, small_limits

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("limits")]


@pytest.fixture(scope="module")
def limits():
    with small_limits():
        yield


@pytest.fixture(scope="module")
def task():
    return clusters()


@pytest.fixture(scope="module")
def fitted(limits, task):
    return MaxMinClassifier(n_jobs=1).fit(*task[:2])


def shuffled(X, y, weights=None, groups=None):
    """Every block of the shards, and their held-out rows, and the first column of each."""
    rng = np.random.default_rng(0)
    prepared = data.prepare(*labelled(as_table(X), y, weights, groups, None), rng)
    shards = prepared.shuffled(lambda rows: rows, rng)
    visits = [(lambda found, rows: [*found, rows], block) for block in range(shards.n_blocks)]
    parts = [prepared.raw, shards.held, *shards.fold([], visits)]
    return parts, [part.X[:, 0].astype(int) for part in parts]


def test_the_rest_of_a_sorted_table_betters_its_sample(fitted, task):
    X, y, test, answers = task
    rows = np.random.default_rng(0).permutation(len(y))[:SAMPLE]
    alone = MaxMinClassifier(n_jobs=1).fit(X[rows], y[rows])
    assert fitted.score(test, answers) > alone.score(test, answers) + 0.03


def test_the_records_are_those_of_the_model_returned(fitted, task):
    test, answers = task[2:]
    [chosen] = [stage for stage in fitted.path_ if stage.chosen]
    assert chosen.n_planes == fitted.model_.n_planes
    assert chosen.validation_error == pytest.approx(1 - fitted.score(test, answers), abs=0.03)
    odds = np.exp(fitted.decision_function(test).clip(-50, 50) / fitted.model_.temperature)
    cold, own, hot = (brier_score_loss(answers, odds**k / (1 + odds**k)) for k in (2, 1, 0.5))
    assert own < min(cold, hot)


def test_threads_and_storage_leave_the_model_alone(task, tmp_path):
    X, y = task[:2]
    np.save(tmp_path / "X.npy", X)
    first, *others = (
        MaxMinClassifier(8, n_jobs=n_jobs).fit(table, y).model_
        for n_jobs, table in enumerate(
            [X, np.load(tmp_path / "X.npy", "r"), sparse.csr_array(X)], 1
        )
    )
    assert first.n_planes <= 8 * len(first.surfaces)
    for other in others:
        np.testing.assert_array_equal(other.surfaces.weights, first.surfaces.weights)


def test_gathered_shards_learn_as_well(fitted, task, monkeypatch):
    monkeypatch.setattr(streaming, "GATHERED_ROWS", len(task[1]) * 2)
    gathered = MaxMinClassifier(n_jobs=1).fit(*task[:2])
    assert gathered.score(*task[2:]) > fitted.score(*task[2:]) - 0.02


@pytest.mark.parametrize("order", [np.sort, np.asarray], ids=["sorted", "alternating"])
def test_each_row_is_shuffled_into_one_block_and_blocks_mix_the_classes(order):
    rows = np.arange(40_000)
    y, weights = order(rows % 2), rows % 7 > 0
    y[12_345] = 2
    parts, (sampled, held, *blocks) = shuffled(rows[:, None], y, weights)
    np.testing.assert_array_equal(np.sort(np.concatenate([held, *blocks])), rows[weights])
    assert 12_345 in sampled
    assert 12_345 not in held
    assert all(abs(part.labels.mean() - 0.5) < 0.1 for part in parts[1:])


def test_a_group_is_held_out_whole():
    rows = np.arange(40_000)
    _, (_, held, *blocks) = shuffled(rows[:, None], rows % 2, groups=rows // 100)
    assert len(held) > 500
    assert not np.isin(held // 100, np.concatenate(blocks) // 100).any()


def test_oversampled_copies_do_not_validate_each_other():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(6000, 6)), rng.normal(size=(150, 6)).repeat(40, axis=0)])
    fit = MaxMinClassifier(n_jobs=1).fit(X, np.arange(len(X)) >= 6000)
    assert fit.predict_proba(rng.normal(size=(2000, 6))).max(axis=1).mean() < 0.7


def test_the_validation_error_is_that_of_new_groups():
    """Each group has a place and a label of its own, which says nothing of any other group."""
    rng = np.random.default_rng(0)
    groups = rng.integers(600, size=12_000)
    X = rng.normal(size=(600, 8))[groups] + 0.01 * rng.normal(size=(len(groups), 8))
    fit = MaxMinClassifier(n_jobs=1).fit(X, groups % 2, groups=groups)
    assert min(stage.validation_error for stage in fit.path_) > 0.25


def test_no_rows_are_held_back_from_a_table_of_two_groups():
    rows = np.arange(10_000)
    X, y = np.random.default_rng(0).normal(size=(len(rows), 2)), rows // 2 % 2
    X[rows, rows % 2] += 8 * y  # each group shows the class in a column of its own
    assert MaxMinClassifier().fit(X, y, groups=rows % 2).model_.surfaces.weights.any(axis=0).all()


def test_a_hyperplane_is_streamed_where_it_is_as_good():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 3))
    y = X.sum(axis=1) + rng.logistic(size=len(X)) > 0
    assert MaxMinClassifier().fit(X, y).model_.n_planes == 1


def test_flat_faces_grow_before_curves_can_beat_them(task, monkeypatch, caplog):
    monkeypatch.setattr(tuning, "HEAD_START", np.inf)
    monkeypatch.setattr(tuning, "STILL_IMPROVING", 0)
    with caplog.at_level(logging.INFO, "polysep"):
        MaxMinClassifier(n_jobs=1).fit(*task[:2])
    assert "grew to" in caplog.text.partition("shuffling")[0]


def test_weights_move_the_boundary_to_where_the_odds_put_it():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (40_000, 1))
    y = rng.random(len(X)) < X[:, 0]
    fit = MaxMinClassifier(class_weight={False: 1, True: 2}).fit(X, y, 1 + y)
    assert fit.predict([[0.1], [0.3]]).tolist() == [False, True]  # 4 x = 1 - x at 0.2


def test_boxes_that_win_on_the_sample_stay():
    X = np.random.default_rng(0).integers(10, size=(30_000, 4))
    y = (X[:, 0] > 6) & (X[:, 1] > 2) | (X[:, 2] < 2)
    fit = MaxMinClassifier().fit(X, y)
    assert fit.score(X, y) == 1
    assert np.count_nonzero(fit.model_.surfaces.weights) == 3


def test_time_that_runs_out_midway_leaves_the_best_so_far(fitted, task, monkeypatch, caplog):
    descend = streaming.Stream.descend

    def late(self, planes, descent, rng, context, alone):
        if len(planes.offsets) > 32:
            context.deadline = 0
        return descend(self, planes, descent, rng, context, alone)

    monkeypatch.setattr(streaming.Stream, "descend", late)
    with caplog.at_level(logging.INFO, "polysep"):
        hurried = MaxMinClassifier(n_jobs=1).fit(*task[:2])
    assert "32 planes" in caplog.messages[-1]
    assert 0.7 < hurried.score(*task[2:]) < fitted.score(*task[2:])


def test_the_shards_are_let_go_when_the_fit_ends(task, request):
    """On a cluster they would hold the workers' memory until the collector next ran."""
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    MaxMinClassifier(4, n_jobs=1).fit(*task[:2])
    assert not any(type(thing) is streaming.Stream for thing in gc.get_objects())


def test_the_table_is_never_copied_whole(fitted):
    X = np.random.default_rng(0).standard_normal((400_000, 32), np.float32)
    tracemalloc.start()
    MaxMinClassifier(1, n_jobs=1).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes
