"""Faces that follow a curve in each column, and the lookups that score them."""

from dataclasses import replace

import numpy as np
import pytest

from polysep import load
from polysep.model import Categorical, Encoding, Model, Numeric, Sign, Surfaces
from polysep.model.table import as_table
from tests.models import RULES, curved_encoding, curved_table, random_model, slow_scores


def one_curve(knots, rises, centre=2.0):
    column = Numeric("x", centre, 1.0, 0.0, 9.0, 1.0, knots=knots)
    return Model(Encoding((column,)), Surfaces.flat([rises], [0.5]), Sign(), np.arange(2))


def test_a_curve_joins_its_knots_and_is_flat_beyond_them():
    model, x = one_curve((0.0, 1.0, 3.0, 7.0), [2.0, -4.0, 1.0]), np.linspace(-2, 9, 45)
    expected = 0.5 + np.interp(x, [0, 1, 3, 7], [0, 2, -2, -1])  # zero at the centre
    np.testing.assert_allclose(model.decision_function({"x": x}), expected, atol=1e-14)
    assert model.decision_function({"x": [np.nan]}) == [0.5]


@pytest.mark.parametrize("rule", RULES)
def test_lookups_agree_with_the_features_that_they_stand_for(rule):
    rng = np.random.default_rng(0)
    encoding = curved_encoding(rng)
    model, table = random_model(rule, rng, encoding), curved_table(encoding, 203, rng)
    encoded, scores = encoding.transform(table), model.class_scores(table)
    np.testing.assert_allclose(scores, slow_scores(model, encoded), rtol=1e-12, atol=1e-12)
    np.testing.assert_allclose(scores, model.encoded_scores(encoded), rtol=1e-12, atol=1e-12)
    faces = encoded @ model.surfaces.weights.T + model.surfaces.offsets
    raw = encoding.raw(as_table(table))
    np.testing.assert_allclose(model.face_scores(raw), faces, rtol=1e-12, atol=1e-12)
    alone = [model.raw_scores(row[None])[0] for row in raw]
    np.testing.assert_array_equal(alone, scores)


def test_each_of_thousands_of_levels_has_its_own_points():
    column = Categorical("code", tuple((f"c{code}",) for code in range(5000)))
    model = Model(Encoding((column,)), Surfaces.flat([np.arange(5000)], [1]), Sign(), np.arange(2))
    found = model.decision_function({"code": ["c4999", "c7", "other", None]})
    assert found.tolist() == [5000, 8, 1, 1]


@pytest.mark.parametrize("cell", [np.inf, -np.inf, 1e200])
def test_a_curve_refuses_what_a_line_would(cell):
    model = one_curve((0.0, 1.0), [1.0])
    for answer in model.predict, model.encoding.transform:
        with pytest.raises(ValueError, match="'x' holds infinity"):
            answer({"x": [1.0, cell]})


@pytest.mark.parametrize("knots", [(1.0,), (1.0, 1.0), (2.0, 1.0), (0.0, np.inf), (np.nan, 1.0)])
def test_knots_must_be_several_and_rise(knots):
    with pytest.raises(ValueError, match="knots"):
        one_curve(knots, [1.0])


def test_a_quadric_has_no_curves():
    model = one_curve((0.0, 1.0), [1.0])
    with pytest.raises(ValueError, match="quadric"):
        replace(model, surfaces=Surfaces.flat([[1.0, 1.0]], [0.0], [(0, 0)]))


def test_curves_survive_the_file(tmp_path):
    rng = np.random.default_rng(0)
    model = random_model("highest", rng, curved_encoding(rng))
    model.save(tmp_path / "model.json")
    again, table = load(tmp_path / "model.json"), curved_table(model.encoding, 50, rng)
    assert again.encoding == model.encoding
    np.testing.assert_array_equal(again.class_scores(table), model.class_scores(table))
