import datetime as dt
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from polysep import load
from polysep.model import Categorical, Encoding, Ignored, Model, Numeric, Surfaces, table
from tests.models import RULES, plain_encoding, random_model, slow_scores


@pytest.mark.parametrize("n_rows", [0, 1, 7, 8, 9, 300])
@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_kernel_agrees_with_its_slow_twin(rule, quadric, n_rows):
    rng = np.random.default_rng(n_rows)
    model, X = random_model(rule, rng, quadric=quadric), rng.normal(size=(n_rows, 3))
    centres, scales = np.transpose([(c.centre, c.scale) for c in model.encoding.columns])
    expected = slow_scores(model, (X - centres) / scales)
    np.testing.assert_allclose(model.class_scores(X), expected, atol=1e-12)
    np.testing.assert_array_equal(model.predict(X), expected.argmax(axis=1))
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))


@pytest.mark.parametrize("rule", RULES)
def test_the_first_class_wins_an_exact_tie(rule):
    model = random_model(rule, np.random.default_rng(0))
    flat = Surfaces.flat(np.zeros((len(model.surfaces), 3)), np.zeros(len(model.surfaces)))
    assert replace(model, surfaces=flat).predict([[1, 2, 3]]) == [0]


@pytest.mark.parametrize("rule", ["sign", "outside"])
def test_a_positive_decision_means_the_second_class(rule):
    rng = np.random.default_rng(1)
    model, X = random_model(rule, rng), rng.normal(size=(500, 3)) * 5
    assert set(model.predict(X)) == {0, 1}
    np.testing.assert_array_equal(model.decision_function(X) > 0, model.predict(X))


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X[::-1].copy()[::-1],
        np.ndarray.tolist,
        sparse.coo_array,
        sparse.csc_matrix,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame,
    ],
)
def test_every_form_and_block_size_gives_the_same_bits(form, monkeypatch):
    rng = np.random.default_rng(2)
    model, X = random_model("highest", rng), rng.integers(-20, 20, (50, 3)) / 4
    expected = model.class_scores(X)
    monkeypatch.setattr(table, "BLOCK_CELLS", 21)
    np.testing.assert_array_equal(model.class_scores(form(X)), expected)


MIXED = Encoding(
    (
        Numeric("size", 10.0, 2.0, 0.0, 20.0, 2.0, flags_gaps=True),
        Ignored("id", "unique"),
        Categorical("colour", (("red", "Red"), ("7",)), flags_gaps=True),
        Numeric("day", 0.0, 86400.0, 0.0, 1e6, 86400.0, date=True),
    )
)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_encoding_matches_columns_by_name_and_categories_by_value(frame):
    days = [dt.datetime(1970, 1, 3), None, dt.datetime(1970, 1, 1, 12), dt.datetime(1970, 1, 2)]
    X = frame({"day": days, "colour": ["Red", "7", "new", None], "size": [14, None, 10, 8]})
    expected = [[2, 0, 1, 0, 0, 2], [0, 1, 0, 1, 0, 0], [0, 0, 0, 0, 0, 0.5], [-1, 0, 0, 0, 1, 1]]
    np.testing.assert_array_equal(MIXED.transform(X), expected)


def test_a_list_row_may_mix_kinds():
    row = [12, "x", 7.0, "1970-01-02T02:00+02:00"]
    np.testing.assert_array_equal(MIXED.transform([row]), [[1, 0, 0, 1, 0, 1]])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"size": [1]}), "lacks: 'colour', 'day'"),
        ([[1, 2]], "has 2 columns"),
        ([1, 2, 3, 4], "Reshape"),
        ([[np.inf, 0, "red", 0]], "'size' holds infinity"),
        ([[1, 0, "red", -1e308]], "'day' holds infinity"),
        ([["big", 0, "red", 0]], "'size'.*'big'"),
    ],
)
def test_bad_rows_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        random_model("sign", np.random.default_rng(0), MIXED).predict(X)


@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_saved_and_pickled_models_give_identical_scores(rule, quadric, tmp_path):
    rng = np.random.default_rng(3)
    model = random_model(rule, rng, MIXED, quadric)
    X = pd.DataFrame({"size": rng.normal(size=40), "colour": ["red", None] * 20, "day": 1e5})
    model.save(tmp_path / "model.json")
    for copy in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert copy.encoding == model.encoding
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(copy.decision_function(X), model.decision_function(X))


def test_parts_that_do_not_fit_are_refused():
    rng = np.random.default_rng(4)
    model = random_model("highest", rng)
    with pytest.raises(ValueError, match="number of columns"):
        replace(model, encoding=plain_encoding(4, rng))
    with pytest.raises(ValueError, match="number of surfaces"):
        Model(model.encoding, model.surfaces, model.rule, np.arange(3))
    with pytest.raises(ValueError, match="each polyhedron a face"):
        Surfaces(np.ones((2, 3)), np.ones(2), [0, 3], [0, 1])
    with pytest.raises(ValueError, match="two encoded columns"):
        Surfaces.flat(np.ones((1, 3)), np.ones(1), [(0, 2)])
    with pytest.raises(ValueError, match="read-only"):
        model.surfaces.weights[0, 0] = 1
