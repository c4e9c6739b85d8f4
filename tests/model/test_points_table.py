import ast
import re
from dataclasses import replace

import numpy as np
import pytest

from polysep.model import Categorical, Coverage, Encoding, Model, Numeric, Sign, Surfaces, Vote
from polysep.model.cells import as_seconds, is_missing
from polysep.model.description import describe
from polysep.model.formulas import Formulas
from tests.command import run
from tests.models import RULES, curved_encoding, curved_table, random_model

CELL = re.compile(r"""(?:'[^']*'|"[^"]*"|\S| (?=\S))+""")
DAY = 86_400.0


def unquoted(text):
    return ast.literal_eval(text) if text[0] in "'\"" else text


def as_number(text):
    return as_seconds(text) if re.match(r"\d{4}-", text) else float(text)


def read_table(block):
    """Each column's rows as {value: points of each face}. The base score is a column too."""
    columns = {}
    for line in block.splitlines()[2:]:
        cells = [cell.strip() for cell in CELL.findall(line)]
        if line[4] != " ":
            rows = columns[unquoted(name := cells.pop(0))] = {}
            cells = ["", *cells] if name == "(base score)" else cells
        rows[cells[0]] = np.array(cells[1:], float)
    return columns


def look_up(rows, cell):
    """A cell's points, as the text tells a person to find them."""
    either = rows.get("(any other, or missing)", 0)
    if is_missing(cell):
        return rows.get("(missing)", either)
    listed = {value: points for value, points in rows.items() if not value.startswith("(")}
    first = next(iter(listed), "")
    if line := re.fullmatch(r"per (\S+)( days?)? above (\S+)", first):
        step = float(line[1]) * (DAY if line[2] else 1)
        return listed[first] * (cell - as_number(line[3])) / step
    if first.startswith("<= "):
        knots = [as_number(value.split()[-1]) for value in listed]
        return np.array([np.interp(cell, knots, own) for own in np.transpose([*listed.values()])])
    levels = {unquoted(value): points for value, points in listed.items()}
    return levels.get(cell, rows.get("(any other)", either))


def totals(text, table):
    """Each row's total on each surface, from the printed text alone."""

    def total(card, row):
        parts = (look_up(card[name], row[name]) for name in card if name != "(base score)")
        return card["(base score)"][""] + sum(parts)

    rows = [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
    found = []
    for section in text.split("\n\n")[1:]:
        shared, *regions = map(read_table, re.split(r"\n  (?=\S)", section)[1:])
        added = [max((total(card, row).min() for card in regions), default=0) for row in rows]
        found.append(np.add([total(shared, row)[0] for row in rows], added))
    return np.transpose(found)


def log_odds(model, table):
    scores = model.class_scores(table)[:, model.rule.owners(len(model.classes))]
    return scores / model.temperature


def one_surface(columns, *regions, **options):
    surfaces = Surfaces.of([[np.array(region, float) for region in regions]])
    return Model(Encoding(columns), surfaces, Sign(1), np.array(["no", "yes"]), **options)


AGE = Numeric("age", 30.0, 10.0, 18.0, 80.0, 10.0, flags_gaps=True, knots=(20.0, 30.0, 60.0))
HOME = Categorical("home", (("owned",), ("rented",)), shares=(0.5, 0.5))


def test_one_face_is_a_scorecard_in_log_odds():
    model = one_surface((AGE, HOME), [0.5, -0.25, 0.1, 1, -1, 0.2], temperature=0.5)
    summary, table = str(model).split("\n\n")
    assert table.splitlines()[1:] == [
        "  Scorecard",
        "    column        value                    points",
        "    (base score)                            +0.40",
        "    home          owned                     +2.00",
        "                  rented                    -2.00",
        "                  (any other, or missing)    0.00",
        "    age           <= 20                     -1.00",
        "                  30                         0.00",
        "                  >= 60                     -0.50",
        "                  (missing)                 +0.20",
    ]
    assert "log-odds of yes" in " ".join(summary.split())
    assert "abridged" not in summary


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("agreeing", [0, 0.7, 1])
def test_the_full_exact_text_gives_the_models_scores(rule, agreeing, tmp_path):
    rng = np.random.default_rng(0)
    encoding = curved_encoding(rng)
    model, table = random_model(rule, rng, encoding), curved_table(encoding, 60, rng)
    weights = model.surfaces.weights
    copied = (rng.random((len(weights), 5)) < agreeing)[:, encoding.sources]
    weights = np.where(copied, weights[0], weights) * (rng.random(encoding.width) < 0.8)
    model = replace(model, surfaces=replace(model.surfaces, weights=weights))
    model.save(tmp_path / "model.json")
    text = run("show", tmp_path / "model.json", "--full", "--exact").out
    assert not re.search("rounded|abridged|eft out", text)
    found = totals(text.rstrip(), table)
    if isinstance(model.rule, Vote):
        faces = model.surfaces.polyhedron_scores(
            encoding.transform(table) @ weights.T + model.surfaces.offsets
        )
        expected = np.maximum.reduceat(faces, model.surfaces.polyhedron_starts[:-1], axis=1)
    else:
        expected = log_odds(model, table)
    assert found == pytest.approx(expected, abs=1e-9)


def test_what_most_faces_share_is_shown_once():
    face = np.array([0.5, -0.25, 0.1, 1, -1, 0])
    other = face + np.array([0, 0, 0, 0, 3, 1])
    _, shared, first, second = re.split(
        r"\n  (?=\S)", str(one_surface((AGE, HOME), [face, other], [face]))
    )
    assert set(read_table(shared)) == {"(base score)", "age", "home"}
    assert list(read_table(first)) == ["(base score)", "home"]
    assert {k: v.tolist() for k, v in read_table(first)["home"].items()} == {"rented": [0, 3]}
    assert list(read_table(second)) == ["(base score)"]


@pytest.mark.parametrize(
    ("shift", "text"), [(0, "<= 2023-11-14 "), (3600.25, "<= 2023-11-14T01:00:00.25")]
)
def test_dates_are_dates(shift, text):
    start = 1_699_920_000 + shift
    line = Numeric("due", start + 5, 4e6, start, start + 9e6, 4e6, date=True, flags_gaps=True)
    curve = replace(line, name="since", knots=(start, start + 90 * DAY))
    model = one_surface((curve, line), [1, 2, 3, 4, 5])
    table = {"since": [start + DAY, np.nan], "due": [np.nan, start + 7e6]}
    exact = describe(model, True, None)
    assert text in exact
    assert "<= 2023-11-14 " in str(model)
    assert "per 100 days above 2023-11-14" in exact
    assert totals(exact, table) == pytest.approx(log_odds(model, table))


def test_knots_that_are_close_stay_apart():
    column = replace(AGE, knots=(0.123456789, 1234567.0, 1234567.01))
    rows = read_table(str(one_surface((column,), [1, 1, 0, 0])).split("\n  ", 1)[1])["age"]
    assert list(rows)[:3] == ["<= 0.1235", "1234567", ">= 1234567.01"]


def test_users_text_stays_text_and_is_not_taken_for_notation():
    levels = ["(missing)", "<= 3", "a  b", " a", "per 1 above 2", "<script>\x1b[2J", "a\nb", "a, b"]
    column = Categorical("<b> + 1 ", tuple((level,) for level in levels))
    model = one_surface((column,), np.arange(1, 10))
    table = {column.name: [*levels, "a", None]}
    assert totals(describe(model, True, None), table) == pytest.approx(log_odds(model, table))
    assert all(line.isprintable() for line in str(model).splitlines())
    assert not re.search("<b>|<script>", model._repr_html_())
    assert "(base score)" in model._repr_html_()


def test_a_flat_model_with_thousands_of_levels_is_a_short_table():
    rng = np.random.default_rng(0)
    zips = Categorical("zip", tuple((f"{code:05}",) for code in range(3000)))
    numbers = [Numeric(name, 0.4, 2.0, 0.0, 9.0, 2.0) for name in "xy"]
    weights = rng.normal(size=3003)
    weights[:1000] = 0
    model = one_surface((zips, *numbers), weights)
    assert len(str(model).splitlines()) < 50
    assert "(1,984 more levels: " in str(model)
    table = {"zip": ["00007", "02999"], "x": [3.0, None], "y": [-2.0, 8.0]}
    assert totals(describe(model, True, None), table) == pytest.approx(log_odds(model, table))


def test_boxes_of_categories_stay_conditions():
    assert "home = owned" in str(one_surface((HOME,), [1, 0, -0.5]))


@pytest.mark.parametrize("n_classes", [2, 40])
def test_a_large_model_fits_a_few_screens_and_says_what_it_leaves_out(n_classes):
    rng = np.random.default_rng(0)
    columns = [replace(AGE, name=f"x{j}", knots=tuple(np.linspace(20, 70, 30))) for j in range(20)]
    encoding = Encoding(tuple(columns))
    surfaces = Surfaces.of(rng.normal(size=(n_classes, 6, 3, encoding.width + 1)))
    covered = (1, 1, 1, 1, 50, 1) * n_classes
    model = replace(
        random_model("rivals", rng),
        encoding=encoding,
        surfaces=surfaces,
        classes=np.arange(n_classes),
        coverage=Coverage(sum(covered), covered, covered),
    )
    text = str(model)
    assert len(text.splitlines()) < 210
    for words in "Left out: ", "smaller columns left out", "more knots", "abridged", "Region 5":
        assert words in text


def test_an_abridged_curve_says_how_far_off_it_is():
    knots, rises = np.arange(40.0), np.random.default_rng(0).normal(size=39)
    model = one_surface((replace(AGE, knots=tuple(knots)),), [*rises, 0, 0])
    [stated] = re.findall(r"up to (\S+) points off", str(model))
    table = {"age": knots.tolist()}
    errors = totals(str(model), table) - log_odds(model, table)
    assert np.abs(errors).max() == pytest.approx(float(stated), abs=0.02)


def test_a_formula_names_each_curve():
    debt = Numeric("debt", 1.0, 2.0, 0.0, 9.0, 2.0)
    model = one_surface((AGE, HOME, debt), [[1, 2, 3, 1, 0, 4, 5], [0, 2, 0, 0, 0, 0, 0]])
    formulas = Formulas(model.encoding, model.surfaces)
    assert formulas.expression(0) == "curve(age) + table(home) + 2*debt + 3"
    assert formulas.expression(0, -1) == "-curve(age) - table(home) - 2*debt - 3"
    assert formulas.inequality(1, ">") == "curve(age) > 0"
    one_segment = one_surface((AGE,), [0, 2, 0, 1])
    assert not Formulas(one_segment.encoding, one_segment.surfaces).are_boxes
