"""Every target answers as the model does on curves, and on categories of many levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from polysep import export
from polysep.model import Encoding, Highest, Model, Sign, Surfaces
from tests.export.cases import (
    curved_frame,
    frame_for,
    many_levels,
    number,
    plain_frame,
    sharing,
    thinned,
)
from tests.export.targets import assert_agrees
from tests.models import RULES, curved_encoding, random_model


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def curves(n_columns, n_knots, rng):
    knots = np.sort(rng.normal(size=(n_columns, n_knots))).tolist()
    return Encoding(tuple(number(f"x{j}", knots=tuple(own)) for j, own in enumerate(knots)))


@pytest.mark.parametrize("shared", [[], [0, 3]], ids=["own", "shared"])
@pytest.mark.parametrize("rule", RULES)
def test_curves_under_every_rule(target, rng, rule, shared):
    encoding = curved_encoding(rng)
    model, frame = sharing(random_model(rule, rng, encoding), shared), curved_frame(encoding, rng)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize("share", [0, 0.03, 0.2])
def test_segments_that_no_face_uses(target, rng, share):
    encoding = curved_encoding(rng)
    model = thinned(random_model("sign", rng, encoding), rng, share)
    frame = curved_frame(encoding, rng)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize("rule", RULES)
def test_exact_ties_at_knots_go_to_the_first_class(target, rng, rule):
    encoding = Encoding(tuple(number(f"x{j}", knots=(-2.0, 0.0, 1.0, 3.0)) for j in range(3)))
    model = random_model(rule, rng, encoding)
    whole = {key: np.sign(np.round(getattr(model.surfaces, key))) for key in ("weights", "offsets")}
    model = replace(model, surfaces=replace(model.surfaces, **whole))
    frame = plain_frame(rng.choice([-9, -2, -1, 0, 1, 2, 3, 9, np.nan], (400, 3)))
    ranked = np.sort(model.class_scores(frame))
    assert (ranked[:, -1] == ranked[:, -2]).any()
    assert_agrees(target(model, frame), model, frame)


def test_a_curved_cell_that_the_model_refuses_gets_no_answer(target, rng):
    model = random_model("vote", rng, curves(2, 5, rng))
    frame = plain_frame([[np.inf, 0], [np.nan, -np.inf], [0, -1.1e100], [1e100, -1e100]])
    for row in range(3):
        with pytest.raises(ValueError, match="too large"):
            model.predict(frame[row : row + 1])
    answers = target(model, frame)
    assert answers.labels == [None, None, None, *model.predict(frame[3:])]
    assert np.isnan(answers.probabilities[:3]).all()


def test_tiny_cells_segments_and_weights_raise_no_underflow(target):
    encoding = Encoding((number("x0", knots=(-3.0, 0.0, 1e-200, 5.0)),))
    weights = np.array([[1e-40, 1.0, 1e-300], [-1.0, 1e-300, 2.0]])
    model = Model(encoding, Surfaces.flat(weights, np.array([0, 0.3])), Highest(), np.arange(2))
    frame = plain_frame([[-5e-324], [5e-324], [-1e-300], [2e-201], [5e-201], [1e-100], [1]])
    assert_agrees(target(model, frame), model, frame)


def test_a_curve_tells_apart_two_unix_times_a_second_apart(target):
    encoding = Encoding((number("when", 1.7e9, date=True, knots=(1.6e9, 1.7e9, 1.8e9)),))
    model = Model(encoding, Surfaces.flat(np.ones((1, 2)), np.zeros(1)), Sign(1), np.arange(2))
    frame = pd.DataFrame({"when": pd.to_datetime(17 * 10**8 + np.arange(-1, 2), unit="s")})
    assert target(model, frame).labels == [0, 0, 1]


def test_more_segments_than_a_select_has_columns(target, rng):
    encoding = curves(64, 40, rng)
    model = sharing(random_model("rivals", rng, encoding), range(50))
    frame = frame_for(encoding, rng, 100)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize(("rule", "share"), [("sign", 0.2), ("highest", 1), ("vote", 1)])
def test_categories_of_thousands_of_levels(target, rng, rule, share):
    columns = many_levels("town", 3000), number("x", knots=(-1.0, 1.0)), many_levels("job", 300)
    model = sharing(thinned(random_model(rule, rng, Encoding(columns)), rng, share), [1, 2])
    frame = frame_for(model.encoding, rng, 3100)
    assert_agrees(target(model, frame), model, frame)


def test_a_quadric_beside_a_large_category(target, rng):
    encoding = Encoding((many_levels("town", 300), number("x"), many_levels("job", 40)))
    products = [(301, 301), (301, 305)]
    weights = rng.normal(size=(3, encoding.width + len(products)))
    model = Model(encoding, Surfaces.flat(weights, np.zeros(3), products), Highest(), np.arange(3))
    frame = frame_for(encoding, rng, 320)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize(
    "write", [export.to_c, export.to_onnx, lambda model: export.to_sql(model, "sqlite", "t")]
)
def test_faces_that_share_a_curve_store_it_once(rng, write):
    encoding = curves(10, 40, rng)
    planes = rng.normal(size=(2, 1, 40, encoding.width + 1))
    model = Model(encoding, Surfaces.of(planes), Highest(), np.arange(2))
    assert len(write(sharing(model, range(10)))) < len(write(model)) / 5
