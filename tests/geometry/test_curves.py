"""The geometry of models with curves, against enumeration and against `predict`."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import Bounds, linprog, milp
from typer.testing import CliRunner

from polysep import geometry
from polysep.cli.app import app
from polysep.geometry import relaxation
from polysep.model import Categorical, Encoding, Model, Numeric, Sign, Surfaces
from tests.geometry.cases import FLAT_RULES
from tests.geometry.test_constraints import solve, solve_file
from tests.models import curved_encoding, curved_table, random_model

NUMBERS, COLOURS = ["many", "flat", "one", "count"], ["blue", "green", "red"]
# Every row of `curved_encoding` that is whole, within range and free of missing values.
GRID = pd.DataFrame(
    itertools.product(*[range(-4, 5)] * 4, COLOURS), columns=[*NUMBERS, "colour"]
).astype({"colour": object})


def curved_model(rule, seed):
    rng = np.random.default_rng(seed)
    return random_model(rule, rng, curved_encoding(rng)), rng


def hill_model(knots=(0.0, 4.0, 5.0, 6.0, 10.0), high=20.0):
    """The score is -1 up to the second knot, 1 at the third, -1 at the fourth and 3 at the last."""
    column = Numeric("x", knots[0], 1.0, -5.0, high, 2.0, knots=knots)
    surfaces = Surfaces.of([[np.array([0.0, 2.0, -2.0, 4.0, -1.0])]])
    return Model(Encoding((column,)), surfaces, Sign(1), np.array(["no", "yes"]))


def distances(table, row):
    """Every robust standard deviation of `curved_encoding` is 1."""
    steps = table[NUMBERS].to_numpy(float) - np.array([row[name] for name in NUMBERS], float)
    return np.nansum(np.abs(steps), axis=1) + (table["colour"].to_numpy() != row["colour"])


def least_distance(model, row, target):
    """One LP for each cell between stops, own polyhedron and choice of a face per rival."""
    own, rivals = [], []
    for surface, owner in enumerate(model.rule.owners(len(model.classes))):
        faces = (range(f.start, f.stop) for f in model.surfaces.polyhedra(surface))
        (own if owner == target else rivals).extend(faces)
    own, rivals = (side or [[-1]] for side in (own, rivals))  # the last face is zero
    columns = zip(model.encoding.columns, row, strict=True)
    stops = [itertools.pairwise(sorted({-4, 4, cell, *c.knots})) for c, cell in columns]
    best = np.inf
    for cell in itertools.product(*stops):
        low, high = np.transpose(cell)
        corners = np.vstack([low, low + np.diag(high - low)])
        values = np.pad(model.face_scores(corners), ((0, 0), (0, 1)))
        planes = np.c_[(values[1:] - values[0]).T, values[0]]
        costs = np.abs(high - row) - np.abs(low - row)
        for faces, *exits in itertools.product(own, *rivals):
            gaps = (planes[exits][:, None] - planes[faces]).reshape(-1, len(row) + 1)
            if (gaps[:, :-1].clip(max=0).sum(axis=1) + gaps[:, -1] <= 0).all():
                result = linprog(costs, gaps[:, :-1], -gaps[:, -1], bounds=(0, 1))
                best = min(best, result.fun + np.abs(low - row).sum() if result.success else np.inf)
    return best


@pytest.mark.parametrize("rule", ["sign", "outside", "rivals"])
@pytest.mark.parametrize("seed", range(4))
def test_continuous_distance_matches_an_enumeration_of_linear_programs(rule, seed):
    rng = np.random.default_rng(seed)
    knots = [tuple(np.sort(rng.uniform(-3, 3, size))) for size in (6, 4)]
    columns = tuple(Numeric(f"x{j}", 0.2, 1.0, -4.0, 4.0, 1.0, knots=knots[j]) for j in range(2))
    model = random_model(rule, rng, Encoding(columns, named=False))
    surfaces = [[rng.normal(size=(2, 9)) for _ in range(2)] for _ in range(len(model.surfaces))]
    model = replace(model, surfaces=Surfaces.of(surfaces))
    for row in np.array([rng.uniform(-3, 3, 2), [knots[0][2], 3.5]]):
        target = 1 - model.predict([row])[0]
        found = geometry.counterfactual(model, row, target)
        expected = least_distance(model, row, target)
        assert (found.distance if found else np.inf) == pytest.approx(expected, rel=1e-3)
        assert geometry.radius(model, row) <= expected
        if found:
            assert found.proven
            assert found.lower_bound <= expected
            assert model.predict([found.row]) == target


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, "many == many"),
        ({"freeze": ["colour", "count"]}, "colour == 'green' and count == 1"),
        ({"increase": "many", "decrease": "one"}, "many >= 0.4 and one <= 3"),
        (
            {"bounds": {"many": (1.5, None), "count": (-9, -3), "colour": ["red", "blue"]}},
            "many > 1.5 and count <= -3 and colour != 'green'",
        ),
    ],
)
def test_integer_rows_match_brute_force(rule, seed, options, allowed):
    model, grid = curved_model(rule, seed)[0], GRID.query(allowed)
    row = {"many": 0.4, "flat": -1, "colour": "green", "one": 3, "count": 1}
    labels, lengths = model.predict(grid), distances(grid, row)
    for target in model.classes:
        found = geometry.counterfactual(model, row, target, whole=NUMBERS, **options)
        least = lengths[labels == target].min(initial=np.inf)
        assert (found.distance if found else np.inf) == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("rule", FLAT_RULES)
def test_awkward_rows_are_explained_and_lie_between_radius_and_counterfactual(rule):
    model, rng = curved_model(rule, 0)
    for row in pd.DataFrame(curved_table(model.encoding, 8, rng)).to_dict("records"):
        why, scores = geometry.explain(model, row), model.class_scores(pd.DataFrame([row]))[0]
        assert why.label == scores.argmax()
        assert why.score == pytest.approx(np.ptp(scores) if rule in FLAT_RULES[:2] else max(scores))
        others = GRID.assign(**{name: np.nan for name in NUMBERS if np.isnan(row[name])})
        lengths = distances(others, row)[model.predict(others) == why.runner_up]
        found = geometry.counterfactual(model, row, why.runner_up)
        least = found.distance if found else np.inf
        assert 0 < why.radius <= least <= lengths.min(initial=np.inf) * 1.001


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        (-1e6, {}, 4.5),
        (4, {}, 4.5),
        (6, {}, 5.5),
        (6, {"increase": "x"}, 7),
        (6, {"increase": "x", "whole": "x"}, 8),
        (0, {"bounds": {"x": (15, np.inf)}}, 15),
        (0, {"bounds": {"x": (-np.inf, 4.4)}}, None),
    ],
)
def test_a_counterfactual_by_hand(x, options, expected):
    found = geometry.counterfactual(hill_model(), {"x": x}, "yes", **options)
    assert (found and found.row["x"]) == pytest.approx(expected, abs=1e-5)


def test_the_radius_follows_the_curve():
    radii = [geometry.radius(hill_model(), [x]) for x in (-20, 4, 5, 6, 50)]
    exact = np.array([24.5, 0.5, 0.5, 0.5, 43]) / 2
    assert (radii <= exact).all()
    assert radii[1:4] == pytest.approx(exact[1:4])
    assert radii[0] == pytest.approx(12)  # as far as the curve is flat
    assert (radii >= exact * 0.9).all()


@pytest.mark.parametrize(("unit", "zero"), [(1e-9, 0), (1e9, 0), (3e7, 1.6e9)])
@pytest.mark.parametrize("rule", ["rivals", "highest"])
def test_answers_do_not_depend_on_units(rule, unit, zero):
    def in_units(unit, zero):
        low, *knots, high = (np.array([-4, -3, -1, -0.99, 0.5, 2, 4]) * unit + zero).tolist()
        columns = tuple(Numeric(n, zero, unit, low, high, unit, knots=tuple(knots)) for n in "ab")
        model = random_model(rule, np.random.default_rng(1), Encoding(columns))
        row = pd.DataFrame({"a": [0.5 * unit + zero], "b": [3.0 * unit + zero]})
        why = geometry.explain(model, row)
        system = geometry.constraints(model, why.runner_up)
        lowest = system.row(solve(system, {"a": 1 / unit}).x)
        assert model.predict(pd.DataFrame([lowest])) == why.runner_up
        distance = geometry.counterfactual(model, row, why.runner_up).distance
        return why.radius, distance, (lowest["a"] - zero) / unit

    assert in_units(unit, zero) == pytest.approx(in_units(1, 0), rel=1e-3)


def test_a_row_too_far_beyond_the_knots_is_refused():
    with pytest.raises(ValueError, match="'x' is too extreme"):
        geometry.counterfactual(hill_model(), [-1e30], "yes")


def test_thousands_of_levels_match_brute_force():
    rng, codes = np.random.default_rng(0), [f"c{code}" for code in range(2000)]
    number = Numeric("x", 0.0, 1.0, -4.0, 4.0, 1.0, knots=(-3.0, -1.0, 0.0, 2.0))
    encoding = Encoding((number, Categorical("code", tuple((code,) for code in codes))))
    faces = rng.normal(size=(2, 4, encoding.width + 1))
    faces[..., -1] = -1
    model = Model(encoding, Surfaces.of([list(faces)]), Sign(1), np.arange(2))
    grid = pd.DataFrame(itertools.product(range(-4, 5), codes), columns=["x", "code"])
    members = grid[model.predict(grid) == 1]
    found = geometry.counterfactual(model, [0, "c0"], 1, whole="x")
    assert found.distance == (members.x.abs() + (members.code != "c0")).min()


def test_a_search_cut_short_returns_a_row_of_the_class(monkeypatch):
    model, rng = curved_model("rivals", 0)
    faces = rng.normal(size=(2, 6, 3, model.encoding.width + 1))
    model = replace(model, surfaces=Surfaces.of(faces))
    unproven = 0
    for row in (GRID.iloc[[index]] for index in range(0, len(GRID), 4000)):
        target = 1 - model.predict(row)[0]
        least = geometry.counterfactual(model, row, target).distance
        for ticks in (4, 8, 16):  # the clock gains a second per node
            monkeypatch.setattr(relaxation.time, "monotonic", itertools.count().__next__)
            try:
                found = geometry.counterfactual(model, row, target, time_limit=ticks)
            except TimeoutError:
                continue
            assert model.predict(found.row) == target
            assert found.lower_bound <= least <= found.distance * 1.001
            unproven += not found.proven
    assert unproven


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(2))
def test_matrices_and_file_find_the_cheapest_row_of_an_enumeration(rule, seed, tmp_path):
    model, rng = curved_model(rule, seed)
    costs = dict(zip(NUMBERS, rng.normal(size=4), strict=True)) | {("colour", "red"): -0.5}
    prices = GRID[NUMBERS] @ list(costs.values())[:4] - 0.5 * (GRID.colour == "red")
    for target in model.classes:
        system = geometry.constraints(model, target, whole=NUMBERS)
        result, members = solve(system, costs), model.predict(GRID) == target
        in_file = solve_file(geometry.lp_text(model, target, costs=costs, whole=NUMBERS), tmp_path)
        if not members.any():
            assert result.x is in_file is None
            continue
        assert [result.fun, in_file] == pytest.approx([prices[members].min()] * 2, abs=1e-5)
        assert model.predict(pd.DataFrame([system.row(result.x)])) == target


@pytest.mark.parametrize("rule", FLAT_RULES)
def test_a_pinned_row_is_feasible_just_if_predict_gives_the_class(rule):
    model, rng = curved_model(rule, 1)
    table = pd.DataFrame(curved_table(model.encoding, 60, rng)).dropna().query("colour != 'new'")
    bounds = dict.fromkeys(["many", "one", "count"], (-1e3, 50))
    table = table.assign(flat=table.flat.clip(-4, 4))
    for target in model.classes[:2]:
        system = geometry.constraints(model, target, bounds=bounds)
        for row, label in zip(table.to_dict("records"), model.predict(table), strict=True):
            cells = [row[k] if k in NUMBERS else row["colour"] == k[1] for k in system.inputs]
            low, high = system.bounds.lb.copy(), system.bounds.ub.copy()
            low[: len(cells)] = high[: len(cells)] = cells
            result = milp(
                system.vector({}),
                constraints=system.constraints,
                bounds=Bounds(low, high),
                integrality=system.integrality,
            )
            assert result.success == (label == target)
            assert not result.success or system.row(result.x) == pytest.approx(row, abs=1e-6)


@pytest.mark.parametrize(
    ("bounds", "n_binaries", "least"),
    [
        ((None, None), 5, 4.5005),
        ((5.6, 9), 1, 7.001),
        ((6, 10), 0, 7.001),
        ((12, 15), 0, 12),
        ((5, 5), 0, 5),
        ((6, 6), 0, None),
    ],
)
def test_only_the_knots_within_the_bounds_get_a_binary(bounds, n_binaries, least):
    system = geometry.constraints(hill_model(), "yes", bounds={"x": bounds})
    assert system.inputs == ("x",)
    assert system.integrality.sum() == n_binaries
    assert solve(system, {"x": 1}).fun == pytest.approx(least)


def test_the_level_spans_only_what_the_curves_reach():
    """The segments rise by 6 in all, but the score never passes 3."""
    face = np.array([0.0, 2.0, -2.0, 4.0, -1.0])
    model = replace(
        curved_model("rivals", 0)[0],
        encoding=hill_model().encoding,
        surfaces=Surfaces.of([[face], [face + np.eye(5)[-1]]]),
    )
    system = geometry.constraints(model, 1)
    assert system.bounds.ub[system.names.index("level")] == pytest.approx(3)


def test_a_row_is_read_from_its_segment_despite_stray_binaries():
    model = hill_model((0.0, 4.0, 4.01, 4.02, 10.0), high=1e5)
    system = geometry.constraints(model, "yes")
    solution = solve(system, {"x": 1}).x
    solution[0] += 0.05  # which a share of 5e-7 at the last stop allows
    assert model.predict([[system.row(solution)["x"]]]) == "yes"


def test_a_range_too_wide_for_a_chain_is_refused():
    with pytest.raises(ValueError, match="'x' is too wide"):
        geometry.constraints(hill_model(), "yes", bounds={"x": (0, 1e15)})


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hill_model().save("model.json")
    (tmp_path / "rows.csv").write_text("x\n6\n")

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).output

    assert run("explain model.json rows.csv --to yes --bound x=6..").split()[-1].startswith("7.000")
    run("export model.json -o yes.lp --to yes")
    assert solve_file((tmp_path / "yes.lp").read_text(), tmp_path) == 0
