"""The default trainer, through the estimator."""

import logging
import signal
import threading

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs, make_circles

from polysep import MaxMinClassifier
from polysep.training import context


def checkerboard(n_rows, seed, turn=0.5):
    """Three by three squares, at an angle to the axes."""
    X = np.random.default_rng(seed).uniform(0, 3, (n_rows, 2))
    rotation = [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    return X @ rotation, X.astype(int).sum(axis=1) % 2


def two_discs(n_rows, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, 2))
    return X, (np.hypot(*(X - 0.42).T) < 0.36) | (np.hypot(*(X + 0.4).T) < 0.44)


def ring(n_rows, seed):
    return make_circles(n_rows, noise=0.08, factor=0.5, random_state=seed)


def planes_per_surface(model):
    return np.diff(model.surfaces.face_starts[model.surfaces.polyhedron_starts])


@pytest.mark.parametrize(("task", "least"), [(checkerboard, 0.94), (two_discs, 0.96), (ring, 0.98)])
def test_it_learns_boundaries_that_no_hyperplane_can(task, least):
    assert MaxMinClassifier().fit(*task(1500, 0)).score(*task(3000, 1)) > least


def test_many_classes_and_calibrated_probabilities():
    X, y = load_digits(return_X_y=True)
    clf = MaxMinClassifier().fit(X[::2], y[::2])
    accuracy, confidence = clf.score(X[1::2], y[1::2]), clf.predict_proba(X[1::2]).max(axis=1)
    assert accuracy > 0.96
    assert confidence.mean() == pytest.approx(accuracy, abs=0.025)


def test_a_hyperplane_is_returned_where_it_is_as_good():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    y = X.sum(axis=1) + rng.logistic(size=1500) > 0
    assert MaxMinClassifier().fit(X, y).model_.n_planes == 1


@pytest.mark.parametrize(
    ("rule", "needed"),
    [(lambda X: X[:, 4] + X[:, 9] - X[:, 2], {2, 4, 9}), (lambda X: X[:, 1] * X[:, 7], {1, 7})],
)
def test_columns_that_the_rule_does_not_need_get_no_weight(rule, needed):
    X = np.random.default_rng(0).normal(size=(1000, 30))
    weights = MaxMinClassifier().fit(X, rule(X) > 0).model_.surfaces.weights
    assert set(np.nonzero(weights)[1]) == needed


def test_a_rare_class_keeps_the_column_that_marks_it():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2000, 20))
    y = (X[:, 0] + X[:, 1] + rng.normal(size=2000) > 0) * 1
    y[:4], X[:4, 9] = 2, X[:4, 9] + 8
    assert (MaxMinClassifier().fit(X, y).predict(X[:4]) == 2).all()


def test_one_heavy_row_does_not_hide_a_curved_boundary():
    X, y = ring(600, 0)
    clf = MaxMinClassifier().fit(X, y, sample_weight=np.append(1000, np.ones(599)))
    assert clf.score(*ring(1000, 1)) > 0.95


@pytest.mark.parametrize("weight", [1e307, 1e-200])
def test_weights_that_would_overflow_are_refused(weight):
    with pytest.raises(ValueError, match="scale the weights"):
        MaxMinClassifier().fit(*ring(50, 0), sample_weight=weight)


def test_two_distinct_rows_among_thousands_are_found():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    X[:2, 0] += 10
    y = np.arange(3000) < 2
    assert (MaxMinClassifier().fit(X, y).predict(X) == y).all()


def test_five_rows_leave_doubt_between_them():
    clf = MaxMinClassifier().fit(np.arange(5.0)[:, None], [0, 0, 0, 1, 1])
    assert clf.predict_proba([[2.4]]).min() > 0.01


def test_a_dict_is_matched_by_its_keys_in_any_order():
    X, y = ring(200, 0)
    clf = MaxMinClassifier().fit({"a": X[:, 0], "b": 5 * X[:, 1]}, y)
    assert clf.score({"b": 5 * X[:, 1], "a": X[:, 0]}, y) > 0.95


def test_thresholds_come_back_as_faces_on_single_columns():
    X = np.random.default_rng(0).normal(size=(4000, 12))
    y = ((X[:, 3] > 0.2) & (X[:, 7] < 1)) | (X[:, 0] > 1.5)
    clf = MaxMinClassifier().fit(X[:2000], y[:2000])
    assert clf.model_.n_planes == np.count_nonzero(clf.model_.surfaces.weights) <= 6
    assert set(np.nonzero(clf.model_.surfaces.weights)[1]) == {0, 3, 7}
    assert clf.score(X[2000:], y[2000:]) > 0.995


def test_few_useful_columns_among_many_give_exact_zeros():
    X = np.random.default_rng(0).normal(size=(3000, 80))
    y = np.abs(X[:, 0] + X[:, 1]) > 1
    clf = MaxMinClassifier().fit(X[:600], y[:600])
    assert clf.score(X[600:], y[600:]) > 0.97
    assert np.mean(clf.model_.surfaces.weights == 0) > 0.8


@pytest.mark.parametrize("cap", [1, 2, 3, 7, 20])
@pytest.mark.parametrize("turn", [0, 0.5])
def test_max_planes_is_a_hard_cap(cap, turn):
    model = MaxMinClassifier(cap).fit(*checkerboard(500, 0, turn)).model_
    assert planes_per_surface(model).max() <= cap


def test_the_path_and_the_coverage_describe_the_model():
    X, y = make_blobs(600, centers=9, random_state=0)
    clf = MaxMinClassifier().fit(X, y % 3)
    [chosen] = [stage for stage in clf.path_ if stage.chosen]
    assert chosen.n_planes == clf.model_.n_planes
    assert chosen.validation_error < clf.path_[0].validation_error / 2
    assert sum(clf.model_.coverage.covered) == 600
    assert sum(clf.model_.coverage.right) == (clf.predict(X) == y % 3).sum()


def test_the_seed_alone_decides_the_model():
    X, y = make_blobs(9000, 6, centers=24, cluster_std=3, random_state=0)
    one, three, other = (
        MaxMinClassifier(16, n_jobs=jobs, random_state=seed).fit(X, y % 4).decision_function(X)
        for jobs, seed in [(1, 0), (3, 0), (3, 1)]
    )
    np.testing.assert_array_equal(one, three)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("limit", [1, 30, 300, 1000])
def test_time_may_run_out_at_any_point(limit, monkeypatch):
    """The clock ticks once each time it is read, so nothing here depends on the machine."""
    ticks = iter(range(10**9))
    monkeypatch.setattr(context.time, "monotonic", lambda: next(ticks))
    X, y = make_blobs(400, centers=3, random_state=1)
    clf = MaxMinClassifier(time_limit=limit, n_jobs=1).fit(X, y)
    assert next(ticks) <= limit + 25
    assert clf.score(X, y) > 0.95


def test_ctrl_c_stops_every_thread(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    running, stopped = threading.Barrier(2), [threading.Event(), threading.Event()]

    def task(index):
        running.wait()
        if index == 0:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        try:
            while True:
                fit_context.check()
        finally:
            stopped[index].set()

    fit_context = context.FitContext(threads=2, time_limit=60)
    with pytest.raises(KeyboardInterrupt):
        fit_context.map(task, range(2))
    assert all(event.wait(20) for event in stopped)


def test_progress_goes_to_the_log_and_when_verbose_to_standard_error(caplog, capsys):
    with caplog.at_level(logging.INFO, "polysep"):
        MaxMinClassifier().fit(*ring(100, 0))
    assert "held-out rows" in caplog.text
    assert capsys.readouterr() == ("", "")
    MaxMinClassifier(verbose=True).fit(*ring(100, 0))
    assert "held-out rows" in capsys.readouterr().err


@pytest.mark.parametrize(
    "wrong", [{"max_planes": 0}, {"method": "fast"}, {"n_jobs": 0}, {"time_limit": -1}]
)
def test_a_bad_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} must be"):
        MaxMinClassifier(**wrong).fit(*ring(20, 0))
