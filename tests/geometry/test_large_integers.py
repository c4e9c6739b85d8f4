"""Integer columns with too many values for a solver to count, such as money in small units."""

import numpy as np
import pytest

from polysep import geometry
from polysep.model import Encoding, Model, Numeric, Sign, Surfaces
from tests.geometry.test_constraints import solve


def money_model(unit, face, knots=()):
    money = Numeric("money", 0.0, unit, 0.0, 10 * unit, unit, whole=True, knots=knots)
    late = Numeric("late", 0.0, 1.0, 0.0, 9.0, 0.1, whole=True)
    surfaces = Surfaces.of([[np.array(face, float)]])
    return Model(Encoding((money, late)), surfaces, Sign(1), np.array(["no", "yes"]))


def cheapest(model, unit, **options):
    system = geometry.constraints(model, "yes", whole=True, **options)
    row = system.row(solve(system, {"money": 1 / unit, "late": 10}).x)
    assert isinstance(row["money"], int)
    assert model.predict([list(row.values())]) == "yes"
    return row["money"], system.margin


@pytest.mark.parametrize("unit", [2e5, 1e9, 1e11, 1e14])
@pytest.mark.parametrize("curved", [False, True])
def test_the_answers_are_those_of_a_continuous_column(unit, curved, capfd):
    knots = (0.0, unit + 0.5, 3 * unit, 8 * unit) * curved
    for needed in np.random.default_rng(0).uniform(1, 7, 4):
        model = money_model(unit, [*([1, 2, 5] if curved else [1]), 0.3, -needed], knots)
        money, margin = cheapest(model, unit)
        assert margin == 1e-3
        assert money / unit == pytest.approx(needed + margin, abs=1e-5)
        found = geometry.counterfactual(model, [0.4 * unit + 0.3, 0], "yes", whole=True)
        assert found.proven
        assert found.row[0] % 1 == 0
        assert found.lower_bound <= needed - 0.4 == pytest.approx(found.distance, rel=1e-3)
    assert not capfd.readouterr().out


@pytest.mark.parametrize("unit", [2e6, 1e9, 1e11])
@pytest.mark.parametrize(("length", "least"), [(0.5, 1), (1, 1), (10, 3), (1000, 221)])
def test_a_steep_step_is_not_rounded_away(unit, length, least):
    """The score passes zero 22.05% of the way up the step."""
    knots = (0.0, 2 * unit, 2 * unit + length, 8 * unit)
    model = money_model(unit, [0.118, 4, 1, 0, -1], knots)
    money, margin = cheapest(model, unit)
    assert 0 <= money - (2 * unit + least) <= 1e-7 * unit  # the solver's tolerance on the cost
    assert margin == 1e-3
    for start in (unit, 2 * unit - 5, 2 * unit + 0.05):
        found = geometry.counterfactual(model, [start, 0], "yes", whole=True)
        assert found.proven
        assert found.row[0] % 1 == 0
        assert 0 <= found.row[0] - (2 * unit + least) <= 1e-5 * unit


def test_a_class_that_lies_between_two_integers_has_no_row():
    model = money_model(1e9, [0, 2, -2, 0, -1], (0.0, 2e9, 2e9 + 0.5, 2e9 + 1))
    assert geometry.counterfactual(model, [1e9, 0], "yes", whole=True) is None
    assert solve(geometry.constraints(model, "yes", whole=True), {}).x is None


def test_the_margin_allows_for_rounding_and_the_bounds_hold():
    model = money_model(2e6, [2000, 0, -3000.0001])
    money, margin = cheapest(model, 2e6, margin=1e-9)
    assert (money, margin) == (3_000_001, pytest.approx(1e-5 + 2000 * 0.5 / 2e6))
    assert cheapest(model, 2e6, bounds={"money": (4e6 + 0.2, None)})[0] == 4_000_001
