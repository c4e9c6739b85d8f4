import datetime as dt
import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.optimize import linprog

from polysep import geometry
from polysep.geometry import relaxation
from polysep.model import Categorical, Encoding, Model, Numeric, Sign, Surfaces
from tests.geometry.cases import FLAT_RULES, GRID, MIXED, loan_model
from tests.models import plain_encoding, random_model

APPLICANT = {"income": 25, "debt": 16.0, "home": "rented"}


def least_distance(model, row, target):
    """One LP for every choice of an own polyhedron and of a face per rival; all scales are 1."""
    surfaces, columns, n = model.surfaces, model.encoding.columns, len(row)
    slopes = surfaces.weights / [column.scale for column in columns]
    planes = np.c_[slopes, surfaces.weights @ model.encoding.transform([row])[0] + surfaces.offsets]
    own, rivals = [], []
    for surface, owner in enumerate(model.rule.owners(len(model.classes))):
        (own if owner == target else rivals).extend(planes[f] for f in surfaces.polyhedra(surface))
    own, rivals = (side or [np.zeros((1, n + 1))] for side in (own, rivals))
    room = [(0, 4 - x) for x in row] + [(0, 4 + x) for x in row]
    best = np.inf
    for faces, *exits in itertools.product(own, *rivals):
        gaps = (np.array(exits)[:, None] - faces).reshape(-1, n + 1)
        result = linprog(np.ones(2 * n), np.c_[gaps[:, :n], -gaps[:, :n]], -gaps[:, n], bounds=room)
        best = min(best, result.fun if result.success else np.inf)
    return best


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(5))
def test_continuous_distance_matches_an_enumeration_of_linear_programs(rule, seed):
    rng = np.random.default_rng(seed)
    model = random_model(rule, rng)
    if rule == "highest":
        shapes = [[(2, 4), (2, 4)], [(3, 4)], [(2, 4), (1, 4)]]
        surfaces = Surfaces.of([[rng.normal(size=shape) for shape in s] for s in shapes])
        model = replace(model, surfaces=surfaces, classes=np.arange(3))
    row = rng.uniform(-3, 3, 3)
    for target in model.classes:
        found = geometry.counterfactual(model, row, target)
        expected = least_distance(model, row, target)
        if found is None:
            assert expected == np.inf
            continue
        assert model.predict([found.row]) == target
        assert found.proven
        assert found.distance == pytest.approx(expected, rel=1e-3)
        assert found.distance == pytest.approx(np.abs(found.row - row).sum())
        assert found.lower_bound <= expected


@pytest.mark.parametrize("rule", FLAT_RULES)
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({}, lambda age, colour, rooms: True),
        ({"freeze": "colour"}, lambda age, colour, rooms: colour == "green"),
        ({"increase": "age", "decrease": ["rooms"]}, lambda age, _, rooms: age >= 3 and rooms <= 4),
        (
            {"bounds": {"age": (4.5, None), "colour": ["red", "blue"]}},
            lambda age, colour, rooms: age > 4.5 and colour != "green",
        ),
    ],
)
def test_integer_rows_match_brute_force(rule, seed, options, allowed):
    model = random_model(rule, np.random.default_rng(seed), MIXED)
    grid = GRID[[allowed(age, colour, rooms) for age, _, colour, rooms in GRID]]
    distances = abs(grid[:, 0] - 3) / 2.5 + (grid[:, 2] != "green") + abs(grid[:, 3] - 4) / 1.25
    for target in model.classes:
        found = geometry.counterfactual(model, [3, "a", "green", 4], target, whole=True, **options)
        members = model.predict(grid) == target
        if found is None:
            assert not members.any()
        else:
            assert found.row in grid[members].tolist()
            assert found.distance == pytest.approx(distances[members].min())


def test_changes_are_in_the_users_units():
    found = geometry.counterfactual(loan_model(), APPLICANT, "yes")
    assert (found.changes, found.distance) == ({"home": ("rented", "owned")}, 1)
    found = geometry.counterfactual(loan_model(), APPLICANT, "yes", freeze="home", whole=True)
    assert found.row == {"income": 31, "debt": pytest.approx(10), "home": "rented"}
    assert found.distance == pytest.approx(0.6 + 3)


@pytest.mark.parametrize(
    "options",
    [
        {"freeze": list(APPLICANT)},
        {"freeze": "home", "increase": "debt"},
        {"freeze": "income", "bounds": {"income": (40, 50)}},
        {"freeze": "home", "bounds": {"home": "owned"}},
        {"whole": True, "bounds": {"income": (40.2, 40.8)}},
    ],
)
def test_none_where_the_limits_leave_no_row(options):
    assert geometry.counterfactual(loan_model(), APPLICANT, "yes", **options) is None


def test_a_row_of_the_class_stays_even_outside_the_training_range():
    row = {"income": 500, "debt": 0, "home": "boat"}
    found = geometry.counterfactual(loan_model(), row, "yes")
    assert (found.row, found.distance) == (row, 0)


def test_a_missing_number_stays_and_a_missing_category_may_be_set():
    found = geometry.counterfactual(loan_model(), [None, 30, None], "no")
    assert found.row == [None, 30, None]
    assert geometry.counterfactual(loan_model(), found.row, "yes").row == [None, 30, "owned"]


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        np.array,
        lambda row: np.array([row], np.float32),
        lambda row: [row],
        lambda row: sparse.csr_matrix([row]),
        lambda row: pd.Series(row, name=7),
        lambda row: pd.DataFrame([row], index=[7]),
        lambda row: pd.DataFrame([row], columns=list("abc"), dtype="float32"),
        lambda row: pl.DataFrame([row], orient="row"),
    ],
)
def test_the_row_comes_back_in_the_form_given(form):
    surfaces = Surfaces.of([[np.array([1.0, 0.1, 0.0, -0.77])]])
    model = Model(plain_encoding(3, np.random.default_rng(0)), surfaces, Sign(1), np.arange(2))
    given = form([-2, 1, 0])
    before, found = repr(given), geometry.counterfactual(model, given, 1).row
    assert (type(found), np.shape(found), repr(given)) == (type(given), np.shape(given), before)
    assert model.predict([found] if len(np.shape(found)) == 1 else found) == 1
    if isinstance(given, pd.DataFrame | pd.Series):
        assert found.index.equals(given.index)


def test_a_frame_is_matched_by_name_and_keeps_its_other_columns():
    frame = pd.DataFrame([{"note": "hi", **dict(reversed(APPLICANT.items()))}])
    found = geometry.counterfactual(loan_model(), frame, "yes").row
    assert found.iloc[0].tolist() == ["hi", "owned", 16.0, 25]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    "day", [dt.date(2020, 1, 1), "2020-01-01", pd.Timestamp("2020-01-01", tz="Asia/Tokyo")]
)
def test_dates_booleans_and_numeric_categories_keep_their_kinds(day, whole):
    columns = (
        Numeric("day", 1.6e9, 1e7, 1.5e9, 1.7e9, 1e7, whole=True, date=True),
        Numeric("member", 0.0, 1.0, 0.0, 1.0, 0.5, whole=True),
        Categorical("zone", (("1",), ("2",))),
    )
    faces = np.array([[1, 0, 0, 0, 0], [0, 1, 0, 0, -0.3], [0, 0, 0, 1, -0.5]])
    model = Model(Encoding(columns), Surfaces.of([[faces]]), Sign(1), np.arange(2))
    frame = pd.DataFrame({"day": [day], "member": [False], "zone": [1]})
    found = geometry.counterfactual(model, frame, 1, whole=whole)
    assert model.predict(found.row) == 1
    assert 0 < geometry.radius(model, frame) <= found.distance
    assert str(found.row["day"][0]).startswith("2020-09-13")
    assert found.row.dtypes.iloc[1:].tolist() == [bool, np.int64]


def test_a_search_cut_short_says_so(monkeypatch):
    rng = np.random.default_rng(1)
    surfaces = Surfaces.of([[rng.normal(size=(5, 4)) for _ in range(6)] for _ in range(5)])
    model, row = replace(random_model("highest", rng), surfaces=surfaces), np.full(3, 2.0)
    target = (model.predict([row])[0] + 1) % 5
    least, outcomes = geometry.counterfactual(model, row, target).distance, []
    for ticks in itertools.count(1):  # the clock gains a second per node
        monkeypatch.setattr(relaxation.time, "monotonic", itertools.count().__next__)
        try:
            found = geometry.counterfactual(model, row, target, time_limit=ticks)
        except TimeoutError:
            outcomes.append(None)
            continue
        assert model.predict([found.row]) == target
        assert found.lower_bound <= least <= found.distance * 1.001
        outcomes.append(found.proven)
        if found.proven:
            break
    assert list(dict.fromkeys(outcomes)) == [None, False, True]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"income": 1}, {}, "lacks: 'debt'"),
        ([1, 2], {}, "2 columns"),
        (pd.DataFrame([APPLICANT] * 2), {}, "one row"),
        ({**APPLICANT, "debt": 1e30}, {}, "'debt' is too extreme"),
        (APPLICANT, {"freeze": ["wage"]}, "no column 'wage'"),
        (APPLICANT, {"increase": "home"}, "no order"),
        (APPLICANT, {"time_limit": 0}, "positive"),
    ],
)
def test_bad_arguments_are_named(row, options, message):
    with pytest.raises(ValueError, match=message):
        geometry.counterfactual(loan_model(), row, "yes", **options)
