"""`max_features`, and the column statistics that every trainer starts from."""

import numpy as np
import pandas as pd
import pytest

from polysep import LinearClassifier, MaxMinClassifier, QuadraticClassifier
from polysep.model import Ignored
from polysep.training import data
from polysep.training.moments import REACH, TAIL, moments
from polysep.training.rows import Rows


def used(fitted):
    return {c.name for c in fitted.model_.encoding.columns if not isinstance(c, Ignored)}


def noise(n_rows, width):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, width))).add_prefix("x")


@pytest.mark.parametrize("estimator", [LinearClassifier, QuadraticClassifier, MaxMinClassifier])
def test_a_category_counts_as_one_column_and_dropped_ones_are_not_needed(estimator):
    X = noise(400, 5).assign(town=list("abcde") * 80, flat=1.0)
    y = np.sign(X.x3 + 1.5 * X.town.isin(["a", "d"]) - 0.5)
    fitted = estimator(max_features=2).fit(X, y)
    assert used(fitted) == {"x3", "town"}
    assert fitted.n_features_in_ == 7
    assert fitted.score(X, y) > 0.95
    assert (fitted.model_.predict(X[["town", "x3"]]) == fitted.predict(X)).all()


@pytest.mark.parametrize("estimator", [QuadraticClassifier, MaxMinClassifier])
def test_columns_that_matter_only_together_are_found(estimator):
    X = noise(500, 6)
    assert used(estimator(max_features=2).fit(X, np.sign(X.x1 * X.x4))) == {"x1", "x4"}


def test_a_very_wide_table_is_screened_first():
    X = noise(120, 900)
    assert used(LinearClassifier(max_features=2).fit(X, np.sign(X.x7 - X.x800))) == {"x7", "x800"}


def test_a_table_beyond_the_sample_keeps_the_same_columns(monkeypatch):
    monkeypatch.setattr(data, "SAMPLE_ROWS", 200)
    X = noise(2000, 5)
    fitted = LinearClassifier(max_features=1).fit(X, np.sign(X.x2))
    assert used(fitted) == {"x2"}
    assert fitted.score(X, np.sign(X.x2)) > 0.99


def test_two_groups_are_enough():
    X = noise(200, 4)
    assert used(MaxMinClassifier(max_features=1).fit(X, X.x2 > 0, groups=X.index % 2)) == {"x2"}


def test_a_generous_limit_changes_nothing():
    X = noise(100, 3)
    y = np.sign(X.x0 + X.x1)
    free, limited = (LinearClassifier(max_features=n).fit(X, y) for n in (None, 3))
    assert (free.decision_function(X) == limited.decision_function(X)).all()


@pytest.mark.parametrize("limit", [0, 1.5, "sqrt"])
def test_a_bad_limit_is_named(limit):
    with pytest.raises(ValueError, match="max_features must be a positive integer"):
        LinearClassifier(max_features=limit).fit(noise(4, 2), [0, 1, 0, 1])


@pytest.mark.parametrize("n_rows", [3, 77, 2001])
def test_moments_are_those_of_numpys_weighted_quantiles(n_rows):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, n_rows)
    columns = np.array([rng.standard_cauchy(n_rows), np.arange(n_rows), np.arange(n_rows) % 2])
    for values, found in zip(columns, moments(columns, weights).T, strict=True):
        low, high = np.quantile(values, [TAIL, 1 - TAIL], weights=weights, method="inverted_cdf")
        clipped = values.clip(low - REACH * (high - low), high + REACH * (high - low))
        mean = np.average(clipped, weights=weights)
        robust_std = np.average((clipped - mean) ** 2, weights=weights) ** 0.5
        assert found == pytest.approx([mean, robust_std, int(len(set(values)) > 2)])


def test_merging_finds_every_equal_row_whatever_their_order():
    rng = np.random.default_rng(0)
    cells = rng.integers(-1, 2, (3000, 6))
    rows = Rows(
        cells[:, :4] / 2, cells[:, 4] + 1, np.ones(3000), np.ones(3000, int), cells[:, 5] + 1
    )
    merged, shuffled = rows.merged(), rows[rng.permutation(3000)].merged()
    assert sorted(merged.copies) == sorted(np.unique(cells, axis=0, return_counts=True)[1])
    assert (merged.X == shuffled.X).all()
    assert (merged.weights == shuffled.weights).all()
