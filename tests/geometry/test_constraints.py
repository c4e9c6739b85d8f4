import runpy
from dataclasses import replace
from pathlib import Path

import highspy
import numpy as np
import pytest
from scipy.optimize import milp

from polysep import geometry
from polysep.model import Categorical, Encoding, Model, Numeric, Sign, Surfaces
from tests.geometry.cases import COLOURS, FLAT_RULES, GRID, MIXED, loan_model
from tests.models import random_model


def solve(system, costs):
    return milp(
        system.vector(costs),
        constraints=system.constraints,
        bounds=system.bounds,
        integrality=system.integrality,
        options={"mip_rel_gap": 0},
    )


def solve_file(text, folder):
    (folder / "model.lp").write_text(text, "ascii")
    solver = highspy.Highs()
    solver.silent()
    assert solver.readModel(str(folder / "model.lp")) == highspy.HighsStatus.kOk
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.run()
    solved = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue() if solved else None


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(4))
def test_matrices_and_file_find_the_cheapest_row_of_an_enumeration(rule, seed, tmp_path):
    rng = np.random.default_rng(seed)
    model = random_model(rule, rng, MIXED)
    costs = {key: rng.normal() for key in ["age", "rooms", *(("colour", c) for c in COLOURS)]}
    prices = np.array(
        [a * costs["age"] + r * costs["rooms"] + costs["colour", c] for a, _, c, r in GRID]
    )
    for target in model.classes:
        system = geometry.constraints(model, target, whole=True, margin=1e-5)
        result, members = solve(system, costs), model.predict(GRID) == target
        text = geometry.lp_text(model, target, costs=costs, whole=True, margin=1e-5)
        if not members.any():
            assert result.x is None
            assert solve_file(text, tmp_path) is None
            continue
        assert result.fun == pytest.approx(prices[members].min(), abs=1e-5)
        assert solve_file(text, tmp_path) == pytest.approx(result.fun, abs=1e-5)
        assert model.predict([list(system.row(result.x).values())]) == target


def test_bounds_restrict_numbers_and_categories():
    def least_income(**bounds):
        system = geometry.constraints(loan_model(), "yes", bounds=bounds)
        return solve(system, {"income": 1}).fun

    assert least_income() == pytest.approx(20.01)
    assert least_income(home="rented") == pytest.approx(30.01)
    assert least_income(income=(55, None)) == pytest.approx(55)
    assert least_income(home=["rented"], debt=(11, 20)) is None


@pytest.mark.parametrize("scale", [1e-3, 1e7, 1e12])
def test_a_column_in_extreme_units_still_counts(scale):
    encoding = Encoding((Numeric("x", 5 * scale, scale, 0.0, 9 * scale, scale),))
    model = Model(encoding, Surfaces.of([[np.array([0.5, -1.0])]]), Sign(1), np.arange(2))
    result = solve(geometry.constraints(model, 1), {"x": 1})
    assert result.fun == pytest.approx(7.002 * scale)


def test_awkward_names_stay_text_in_the_file(tmp_path):
    model, names = loan_model(), ["a b\nEnd", "a-b\nEnd", "é >= 1 \\" * 99]
    first, second, _ = (
        replace(c, name=n) for c, n in zip(model.encoding.columns, names, strict=True)
    )
    encoding = Encoding((first, second, Categorical(names[2], (("+",), ("-",)))))
    model = replace(model, encoding=encoding, classes=np.array(["no", "\nEnd"]))
    text = geometry.lp_text(model, "\nEnd", costs={names[0]: 1, names[1]: -1})
    assert solve_file(text, tmp_path) == pytest.approx(20.01 - 50)
    assert max(map(len, text.splitlines())) < 255
    assert solve_file(geometry.lp_text(model, "no"), tmp_path) == 0


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("maybe", {}, "no class 'maybe'"),
        ("yes", {"bounds": {"wage": (0, 1)}}, "no column 'wage'"),
        ("yes", {"bounds": {"debt": 3}}, "must be a pair"),
        ("yes", {"bounds": {"debt": (3, 1)}}, "reversed"),
        ("yes", {"bounds": {"debt": (0, np.inf)}}, "finite"),
        ("yes", {"bounds": {"home": ["boat"]}}, "no category 'boat'"),
        ("yes", {"margin": 0}, "positive"),
        ("yes", {"costs": {"home": 1}}, "not an input"),
    ],
)
def test_bad_arguments_are_named(target, options, message):
    with pytest.raises(ValueError, match=message):
        geometry.lp_text(loan_model(), target, **options)


@pytest.mark.parametrize(("rule", "quadric"), [("vote", False), ("sign", True)])
def test_votes_and_quadrics_are_pointed_to_a_model_that_works(rule, quadric):
    with pytest.raises(ValueError, match="MaxMinClassifier"):
        geometry.constraints(random_model(rule, np.random.default_rng(0), quadric=quadric), 1)


@pytest.mark.parametrize("rule", FLAT_RULES)
def test_the_counterfactual_is_the_optimum_of_the_matrices(rule):
    """From the low corner of the ranges, the distance is linear in the inputs."""
    model = random_model(rule, np.random.default_rng(5))
    distances = {}
    for target in model.classes:
        found = geometry.counterfactual(model, [-4, -4, -4], target)
        system = geometry.constraints(model, target, margin=1e-5)
        least = solve(system, dict.fromkeys(system.inputs, 1)).fun
        assert (found is None) == (least is None)
        if found:
            distances[found.distance] = least + 12
    assert len(distances) > 1
    assert list(distances) == pytest.approx(list(distances.values()), rel=1e-3, abs=1e-6)


def test_a_range_too_wide_for_a_big_m_is_refused():
    with pytest.raises(ValueError, match="narrower bounds"):
        geometry.constraints(loan_model(), "yes", bounds={"debt": (0, 1e15)})


def test_the_worked_example_finds_a_recipe_that_passes():
    names = runpy.run_path(Path(__file__).parents[2] / "examples" / "cheapest_recipe.py")
    assert names["model"].predict(names["recipe"]) == "pass"
    assert names["recipe"].eval("cement + ash")[0] >= 380 - 1e-6


@pytest.mark.parametrize("seed", range(8))
def test_a_range_stretched_by_an_outlier_lets_no_other_class_in(seed):
    rng = np.random.default_rng(seed)
    model = random_model("highest", rng)
    for target in model.classes:
        system = geometry.constraints(model, target, bounds={"x0": (-4, 3e4)})
        assert system.margin > 0.001
        result = solve(system, {"x0": 1, "x1": rng.normal(), "x2": rng.normal()})
        if result.x is not None:
            assert model.predict([list(system.row(result.x).values())]) == target
