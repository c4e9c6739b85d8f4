from dataclasses import replace

import numpy as np
import pytest

from polysep import geometry
from polysep.model import Surfaces
from tests.geometry.cases import FLAT_RULES, GRID, MIXED, loan_model
from tests.models import RULES, random_model, slow_scores


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("quadric", [False, True])
def test_contributions_add_up_to_the_deciding_score(rule, quadric):
    model = random_model(rule, np.random.default_rng(0), MIXED, quadric)
    for row in [*GRID[::17], [None, "a", None, 2], [1, "a", "pink", None]]:
        why, encoded = geometry.explain(model, row), model.encoding.transform([row])
        scores = slow_scores(model, encoded)[0]
        assert [why.label, why.runner_up] == np.argsort(-scores)[:2].tolist()
        assert why.baseline + sum(why.contributions.values()) == pytest.approx(why.score, abs=1e-12)
        assert why.lead == pytest.approx(scores[why.label] - scores[why.runner_up])
        if rule == "vote":
            pair = model.rule.pairs(4).index(tuple(sorted([why.label, why.runner_up])))
            first, last = model.surfaces.polyhedron_starts[pair : pair + 2]
            faces = (
                model.surfaces.terms(encoded) @ model.surfaces.weights.T + model.surfaces.offsets
            )
            expected = model.surfaces.polyhedron_scores(faces)[0, first:last].max()
            expected *= np.sign(why.label - why.runner_up)
        else:
            expected = scores.max() if rule in ("highest", "rivals") else np.ptp(scores)
        assert why.score == pytest.approx(expected)
        assert (why.radius is None) == (quadric or rule == "vote")


def test_an_explanation_by_hand():
    why = geometry.explain(loan_model(), {"income": 35, "debt": 4, "home": "rented"})
    assert (why.label, why.runner_up, why.region, why.owner) == ("yes", "no", 1, "yes")
    assert why.formula == "0.1*(income - 30)"
    assert (why.baseline, why.contributions) == (1, {"income": -0.5, "debt": 0, "home": 0})
    assert why.radius == pytest.approx(0.5)


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(4))
def test_no_point_inside_the_radius_changes_class(rule, seed):
    rng = np.random.default_rng(seed)
    model = random_model(rule, rng)
    for row in rng.uniform(-4, 4, (25, 3)):
        steps = np.r_[rng.normal(size=(500, 3)) ** 3, np.eye(3), -np.eye(3)]
        steps /= np.abs(steps).sum(axis=1, keepdims=True)
        steps[:250] *= rng.random((250, 1))
        radius = geometry.radius(model, row)
        assert radius > 0
        assert (model.predict(row + min(radius, 1e6) * steps) == model.predict([row])).all()


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(4))
def test_the_radius_counts_changes_of_category(rule, seed):
    model = random_model(rule, np.random.default_rng(seed), MIXED)
    labels = model.predict(GRID)
    for (age, _, colour, rooms), label in zip(GRID[::7], labels[::7], strict=True):
        ages, colours, sizes = GRID[labels != label][:, [0, 2, 3]].T
        distances = abs(ages - age) / 2.5 + (colours != colour) + abs(sizes - rooms) / 1.25
        assert (distances > geometry.radius(model, [age, "a", colour, rooms])).all()


def test_a_quadric_has_no_radius():
    with pytest.raises(ValueError, match="MaxMinClassifier"):
        geometry.radius(random_model("sign", np.random.default_rng(0), quadric=True), [0, 0, 0])


def test_a_box_is_listed_and_its_deciding_column_named_though_it_adds_nothing():
    box = np.array([[1, 0, 0, 0, 1], [0, 0, 1, 0, -0.5]])
    model = replace(loan_model(), surfaces=Surfaces.of([[box]]))
    why = geometry.explain(model, [80, 0, "rented"])
    assert (why.label, why.owner, why.box) == ("no", "yes", ["income > 30", "home = owned"])
    assert why.ranked() == [("home", 0)]
