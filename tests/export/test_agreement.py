"""Every target, compiled or run for real, answers as the model does."""

import itertools
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polysep
from benchmarks import datasets
from polysep.model import Encoding, Highest, Model, Sign, Surfaces
from tests.export.cases import (
    AWKWARD,
    MIXED,
    category,
    large_model,
    mixed_frame,
    number,
    plain_frame,
    thinned,
    with_weights,
)
from tests.export.targets import assert_agrees
from tests.geometry.cases import tree_model
from tests.models import RULES, random_model


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_every_rule_and_surface_on_every_kind_of_column(target, rng, rule, quadric):
    model, frame = random_model(rule, rng, MIXED, quadric), mixed_frame(rng)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize("rule", RULES)
def test_exact_ties_go_to_the_first_class(target, rng, rule):
    model = random_model(rule, rng, Encoding(tuple(number(f"x{j}") for j in range(3))))
    whole = {key: np.sign(np.round(getattr(model.surfaces, key))) for key in ("weights", "offsets")}
    model = replace(model, surfaces=replace(model.surfaces, **whole))
    frame = plain_frame(list(itertools.product([-2, -1, 0, 1, 2, np.nan], repeat=3)))
    ranked = np.sort(model.class_scores(frame))
    assert (ranked[:, -1] == ranked[:, -2]).any()
    assert_agrees(target(model, frame), model, frame)


def test_equal_surfaces_tie_whatever_the_round_off(target, rng):
    model = large_model(rng, 11, 1, 1, 37)
    planes = model.surfaces.weights[[0] * 11], model.surfaces.offsets[[0] * 11]
    model = replace(model, surfaces=Surfaces.flat(*planes))
    assert target(model, plain_frame(rng.normal(size=(33, 37)))).labels == [0] * 33


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_trees_boxes_at_a_very_low_temperature(target, rng, n_classes):
    frame = mixed_frame(rng)
    model = tree_model(n_classes, rng, MIXED, frame)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize("share", [0, 0.03, 0.2])
@pytest.mark.parametrize("quadric", [False, True])
def test_mostly_zero_weights(target, rng, quadric, share):
    model = thinned(random_model("highest", rng, MIXED, quadric), rng, share)
    frame = mixed_frame(rng)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize(
    "shape",
    [(26, 5, 4, 16), (2, 130, 1, 2), (2, 1, 130, 2), (130, 1, 1, 2), (2, 1, 1, 1010)],
    ids=["letter's shape", "polyhedra", "faces", "classes", "columns"],
)
def test_past_the_limits_on_arguments_and_depth(target, rng, shape):
    model, frame = large_model(rng, *shape), plain_frame(rng.normal(size=(9, shape[-1])))
    assert_agrees(target(model, frame), model, frame)


def test_awkward_text_stays_text(target, rng):
    encoding = Encoding(tuple(category(name, *AWKWARD, flags_gaps=True) for name in AWKWARD))
    planes = rng.normal(size=(len(AWKWARD), encoding.width))
    model = Model(encoding, Surfaces.flat(planes, 0 * planes[:, 0]), Highest(), np.array(AWKWARD))
    frame = pd.DataFrame({name: rng.choice([*AWKWARD, None], 150) for name in AWKWARD})
    assert set(model.predict(frame)) == set(AWKWARD)
    assert_agrees(target(model, frame), model, frame)


@pytest.mark.parametrize("classes", [[False, True], [-1, 2**40], [0.1, 2.0], ["01", "1"]], ids=str)
def test_labels_come_back_as_given(target, classes):
    surfaces = Surfaces.flat(np.ones((1, 1)), np.zeros(1))
    model = Model(Encoding((number("x0"),)), surfaces, Sign(1), np.array(classes))
    assert target(model, plain_frame([[-1], [1]])).labels == classes


def test_a_row_that_the_model_refuses_gets_no_answer(target, rng):
    model = random_model("vote", rng)
    frame = plain_frame([[np.inf, 0, 0], [0, -np.inf, np.inf], [0, 0, -1e120], [1, 2, 3]])
    answers = target(model, frame)
    assert answers.labels == [None, None, None, *model.predict(frame[3:])]
    assert np.isnan(answers.probabilities[:3]).all()


def test_probabilities_of_rows_far_from_the_boundary(target, rng):
    model = random_model("highest", rng)
    model = with_weights(model, 300 * model.surfaces.weights)
    frame = plain_frame(rng.normal(size=(300, 3)))
    assert_agrees(target(model, frame), model, frame)


@cache
def fitted(name, estimator):
    data = datasets.read(Path(os.environ["POLYSEP_DATA"]), name)
    train, test = next(data.splits())
    model = getattr(polysep, estimator)().fit(data.X.iloc[train], data.y[train]).model_
    return model, data.X.iloc[test]


@pytest.mark.skipif("POLYSEP_DATA" not in os.environ, reason="POLYSEP_DATA names no benchmark sets")
@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("letter", "MaxMinClassifier"),
        ("cards", "MaxMinClassifier"),
        ("tictactoe", "QuadraticClassifier"),
    ],
)
def test_the_test_rows_of_benchmark_sets(target, name, estimator):
    model, frame = fitted(name, estimator)
    assert_agrees(target(model, frame), model, frame)


def test_empty_text_that_is_no_category_is_missing(target):
    encoding = Encoding((category("x", "a", "b", flags_gaps=True),))
    model = Model(encoding, Surfaces.flat(np.eye(3), np.zeros(3)), Highest(), np.arange(3))
    frame = pd.DataFrame({"x": ["", "b"]})
    assert model.predict(frame).tolist() == [2, 1]
    assert_agrees(target(model, frame), model, frame)
