"""Default fits of generated tables, whose true probabilities give the least possible loss."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, rel_entr, softmax

from polysep import MaxMinClassifier


def linear(n_rows, rng):
    X = rng.normal(size=(n_rows, 8))
    return X, X @ np.linspace(-1, 1, 8)


def rare_events(n_rows, rng):
    """Two in a hundred, from many weak columns."""
    X = rng.normal(size=(n_rows, 16))
    return X, 0.2 * X.sum(axis=1) - 4.2


def credit(n_rows, rng):
    """A skewed amount, a U in age, a zero that means "none", a category and missing values."""
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10, 1.2, n_rows),
            "age": rng.integers(18, 80, n_rows),
            "debt": rng.exponential(5, n_rows) * (rng.random(n_rows) < 0.7),
            "home": rng.choice(["own", "rent", "other"], n_rows),
            "years": np.where(rng.random(n_rows) < 0.15, np.nan, rng.uniform(0, 30, n_rows)),
        }
    )
    amounts = 10 - np.log(X.income) + ((X.age - 45) / 20) ** 2 + 0.1 * X.debt
    return X, (amounts + 1.5 * (X.debt == 0) + (X.home == "rent") + X.years.isna() - 3).to_numpy()


def noisy_thresholds(n_rows, rng):
    """Boxes fit these labels best, but only as certainties."""
    X = rng.uniform(0, 1, (n_rows, 6))
    return X, np.where((X[:, 0] > 0.6) & (X[:, 1] < 0.5) | (X[:, 2] > 0.85), 1.5, -1.5)


def many_levels(n_rows, rng):
    """Most of the levels have a handful of rows."""
    effects, codes = np.random.default_rng(1).normal(0, 1.5, 900), rng.zipf(1.1, n_rows) % 900
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "x": rng.normal(size=n_rows)})
    return X, effects[codes] + X.x.to_numpy()


def three_classes(n_rows, rng):
    X = rng.normal(size=(n_rows, 5))
    scores = [np.zeros(n_rows), 2 * np.abs(X[:, 0]) - 2, 3 * np.minimum(X[:, 1], X[:, 2]) + 1]
    return np.exp(X), np.column_stack(scores)


def true_probabilities(log_odds):
    if log_odds.ndim == 1:
        return expit(np.column_stack([-log_odds, log_odds]))
    return softmax(log_odds, axis=1)


def fit(table, n_rows, **parameters):
    rng = np.random.default_rng(0)
    X, log_odds = table(n_rows, rng)
    labels = rng.multinomial(1, true_probabilities(log_odds)).argmax(axis=1)
    return MaxMinClassifier(**parameters).fit(X, labels)


def excess_loss(fitted, table):
    """The expected log loss on new rows, above the least possible."""
    X, log_odds = table(20_000, np.random.default_rng(1))
    return rel_entr(true_probabilities(log_odds), fitted.predict_proba(X)).sum(axis=1).mean()


# Each bound is about half as much again as the worst of five seeds.
@pytest.mark.parametrize(
    ("table", "n_rows", "most"),
    [
        (linear, 3000, 0.013),
        (rare_events, 20_000, 0.001),
        (credit, 5000, 0.008),
        (noisy_thresholds, 4000, 0.018),
        (many_levels, 12_000, 0.055),
        (three_classes, 5000, 0.023),
    ],
)
def test_the_loss_is_near_the_least_possible(table, n_rows, most):
    assert excess_loss(fit(table, n_rows), table) < most


def test_curves_come_only_where_they_help_unless_asked_for():
    assert not fit(linear, 3000).model_.encoding.curved
    assert fit(linear, 3000, curves=True).model_.encoding.curved
    curved, flat = fit(credit, 5000), fit(credit, 5000, curves=False)
    assert not flat.model_.encoding.curved
    assert excess_loss(curved, credit) < excess_loss(flat, credit) / 1.5


def test_a_sum_of_curves_is_one_short_scorecard():
    model = fit(credit, 5000).model_
    assert model.n_planes == 1
    assert sum(len(model.encoding.columns[index].knots) for index in model.encoding.curved) < 45


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_three_rows_that_stands_apart_is_predicted(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2203, 6))
    y = (X[:, 0] + 0.5 * rng.normal(size=len(X)) > 0) * 1
    y[2000:], X[2000:, 4] = 2, X[2000:, 4] - 7
    fitted = MaxMinClassifier(random_state=seed).fit(X[:2003], y[:2003])
    assert fitted.score(X[2003:], y[2003:]) > 0.6


@pytest.mark.parametrize("curves", ["auto", True])
def test_a_tiny_class_is_predicted_beside_two_that_need_curves(curves):
    rng = np.random.default_rng(0)
    X, log_odds = credit(8100, rng)
    y = (rng.random(len(X)) < expit(log_odds)) * 1
    X["mark"] = rng.normal(size=len(X))
    y[7996:], X.loc[7996:, "mark"] = 2, X.mark + 10
    fitted = MaxMinClassifier(curves=curves).fit(X[:8000], y[:8000])
    assert fitted.model_.encoding.curved
    assert fitted.score(X[8000:], y[8000:]) > 0.6
    assert np.mean(fitted.predict(X[:7996]) == 2) < 0.002


def test_the_copies_that_a_join_makes_are_not_learnt_by_heart():
    rng = np.random.default_rng(0)
    X, log_odds = linear(1000, rng)
    y = rng.random(len(X)) < expit(log_odds)
    assert excess_loss(MaxMinClassifier().fit(X.repeat(6, axis=0), y.repeat(6)), linear) < 0.04


def test_a_few_placeholders_do_not_get_certainty_of_the_wrong_class():
    rng = np.random.default_rng(0)
    X, log_odds = linear(1500, rng)
    y = rng.random(len(X)) < expit(log_odds)
    X[:6, 7], y[:6] = 999_999, False
    assert MaxMinClassifier().fit(X, y).predict_proba(X[:6])[:, 0].min() > 0.02


def test_columns_chosen_from_noise_do_not_validate_or_give_confidence():
    rng = np.random.default_rng(0)
    fitted = MaxMinClassifier(max_features=4).fit(rng.normal(size=(80, 700)), np.arange(80) % 2)
    assert next(stage for stage in fitted.path_ if stage.chosen).validation_error > 0.3
    assert fitted.predict_proba(rng.normal(size=(500, 700))).max(axis=1).mean() < 0.7


def test_many_copies_of_few_rows_give_their_own_odds():
    counts = [19_980, 20, 20, 19_980]
    fitted = MaxMinClassifier().fit(
        np.repeat([0.0, 0, 1, 1], counts)[:, None], np.repeat([0, 1, 0, 1], counts)
    )
    assert fitted.predict_proba([[0.0], [1.0]]).min(axis=1) == pytest.approx(0.001, rel=0.6)


def test_a_huge_placeholder_does_not_flatten_its_column():
    rng = np.random.default_rng(0)
    X = rng.normal(50, 10, (2000, 4))
    y = X[:, 2] > 45
    X[::30, 2] = -9_999_999
    assert MaxMinClassifier().fit(X[:800], y[:800]).score(X[800:], y[800:]) > 0.95
