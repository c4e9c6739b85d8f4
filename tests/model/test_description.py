import re
from dataclasses import replace

import numpy as np
import pytest

from polysep.model import Coverage, Encoding, Highest, Model, Numeric, Sign, Surfaces
from polysep.model.description import describe
from polysep.model.formulas import Formulas
from tests.geometry.cases import GRID, MIXED, loan_model, tree_model
from tests.models import plain_encoding, random_model


def evaluate(text, **row):
    """Read a printed formula as a person would."""
    text = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", text).replace("^", "**")
    return eval(re.sub(r"\[(\w+) is missing\]", r"(missing == '\1')", text), {"missing": ""}, row)


def test_a_small_model_in_full():
    model = replace(loan_model(), coverage=Coverage(100, (30, 1), (28, 1)))
    assert str(model).split("\n\n")[1].splitlines() == [
        "Class yes: 2 regions, 4 faces; covers 31 rows, 29 rightly",
        "  Region 1: covers 30 rows, 28 rightly",
        "    income > 30",
        "    debt < 10",
        "  Region 2: covers 1 row, 1 rightly",
        "    1*[home = owned] - 1*[home = rented] > 0",
        "    income > 20",
    ]
    assert "abridged" not in str(model)


@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize(("digits", "error"), [(None, 1e-12), (4, 2e-2)])
def test_formulas_give_the_faces_values(quadric, digits, error):
    model = random_model("highest", np.random.default_rng(0), MIXED, quadric)
    surfaces, formulas = model.surfaces, Formulas(MIXED, model.surfaces, digits)
    for age, printed in [(7, {"age": 7}), (None, {"age": 4.0, "missing": "age"})]:
        terms = surfaces.terms(MIXED.transform([[age, "a", "red", 2]])[0])
        for face, value in enumerate(surfaces.weights @ terms + surfaces.offsets):
            found = evaluate(formulas.expression(face), colour="red", rooms=2, **printed)
            assert found == pytest.approx(value, abs=error)


@pytest.mark.parametrize("rule", ["sign", "outside"])
def test_the_printed_regions_classify_as_the_model_does(rule):
    rng = np.random.default_rng(3)
    model, rows = random_model(rule, rng), rng.normal(size=(40, 3)) * 2
    text = describe(model, digits=None).replace("\n" + " " * 8, " ")
    regions = [region.splitlines()[1:] for region in text.split("  Region")[1:]]
    inside = [
        any(all(evaluate(line.strip(), x0=a, x1=b, x2=c) for line in r) for r in regions)
        for a, b, c in rows
    ]
    assert 0 < sum(inside) < len(rows)
    assert inside == (model.predict(rows) == model.rule.inside).tolist()


def test_a_column_far_from_zero_keeps_the_digits_that_matter():
    columns = Numeric("t", 1.7e9 + 0.5, 3.0, 0, 2e9, 3.0), Numeric("u", 0.0, 1.0, 0, 1, 1.0)
    formulas = Formulas(Encoding(columns), Surfaces.of([[np.array([[1, 1, 0.1], [1, 0, 0]])]]))
    assert evaluate(formulas.expression(0), t=1.7e9 + 3.5, u=1) == pytest.approx(2.1, abs=0.01)
    assert formulas.inequality(1, ">") == "t > 1700000000.5"


def test_a_large_model_says_what_it_leaves_out():
    rng = np.random.default_rng(0)
    surfaces = Surfaces.of([[rng.normal(size=(10, 21)) for _ in range(6)]])
    coverage = Coverage(99, (1, 9, 8, 2, 7, 6), (1, 9, 8, 2, 7, 6))
    model = Model(plain_encoding(20, rng), surfaces, Sign(1), np.arange(2), coverage=coverage)
    short, full = str(model), describe(model, full=True)
    assert re.findall(r"Region (\d)", short) == list("2356")
    assert all(words in short for words in ["Left out: 2 regions", "8 smaller terms", "rounded"])
    assert max(map(len, full.splitlines())) <= 100
    assert (full.count("*x"), "abridged" in full) == (60 * 20, False)


@pytest.mark.parametrize("rule", ["highest", "vote"])
def test_several_classes_say_that_the_highest_score_wins(rule):
    assert "highest score wins" in str(random_model(rule, np.random.default_rng(0)))


def test_users_text_stays_text():
    model = loan_model()
    first, *others = model.encoding.columns
    encoding = Encoding((replace(first, name="<b>\x1b[2J"), *others))
    model = replace(model, encoding=encoding, classes=np.array(["a\nb", "<script>"]))
    assert all(line.isprintable() for line in str(model).splitlines())
    assert "'a\\nb'" in str(model)
    assert not re.search("<b>|<script>", model._repr_html_())
    assert "debt &lt; 10" in model._repr_html_()


def one_face(column, *plane, relation=">"):
    return Formulas(Encoding((column,)), Surfaces.of([[np.array(plane)]])).inequality(0, relation)


@pytest.mark.parametrize("relation", [">", ">="])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("threshold", [23.80001, 23.79999])
def test_a_row_at_a_rounded_threshold_reads_as_the_model_has_it(relation, side, threshold):
    text = one_face(Numeric("x", 0.0, 1.0, 0, 40, 10.0), side, -side * threshold, relation=relation)
    assert text.endswith(" 23.8")
    assert evaluate(text, x=23.8) == (side * (23.8 - threshold) > 0)


@pytest.mark.parametrize(
    ("spread", "text"),
    [(1e7, "t > 2023-11-14"), (1e3, "t > 2023-11-14T01:00:00"), (1.0, "t > 1699923600.25")],
)
def test_a_date_is_written_as_one(spread, text):
    column = Numeric("t", 1699923600.25, spread, 0, 2e9, spread, date=True)
    assert one_face(column, 1.0, 0.0) == text


@pytest.mark.parametrize(
    ("feature", "weight", "offset", "text"),
    [
        (4, 1, -0.5, "colour = red"),
        (4, -1, 0.5, "colour != red"),
        (1, 1, -0.5, "age is missing"),
        (5, -1, 0.5, "colour is not missing"),
        (4, 1, 0.5, "always"),
        (0, 0, -10, "never"),
    ],
)
def test_a_face_of_one_condition_is_that_condition(feature, weight, offset, text):
    plane = np.append(weight * (np.arange(MIXED.width) == feature), offset)
    assert Formulas(MIXED, Surfaces.of([[plane]])).inequality(0, ">") == text


def test_the_boxes_of_several_classes_read_as_thresholds_and_give_the_scores():
    model = tree_model(4, np.random.default_rng(0))
    assert model.rule == Highest()
    classes = [
        [[line.split("  by ") for line in region.splitlines()[1:]] for region in regions[1:]]
        for regions in (part.split("  Region") for part in describe(model, True).split("\n\n")[1:])
    ]
    for cells, scores in zip(GRID[::9], model.class_scores(GRID[::9]), strict=True):
        row = dict(zip(MIXED.names, cells, strict=True)) | {"always": True, "never": False}
        row |= {colour: colour for colour in ("blue", "green", "red")}
        for boxes, score in zip(classes, scores, strict=True):
            depth = max(min(evaluate(by, **row) for _, by in box) for box in boxes)
            sides = ([side.strip().replace(" = ", " == ") for side, _ in box] for box in boxes)
            assert depth == pytest.approx(score, abs=0.01)
            assert any(all(evaluate(side, **row) for side in box) for box in sides) == (score > 0)
