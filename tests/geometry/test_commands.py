from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from polysep.cli.app import app
from polysep.cli.bounds import bounds_of
from polysep.model import Categorical, Encoding, Model, Sign, Stage, Surfaces
from tests.geometry.cases import loan_model


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = (Stage(1, 0.2, 0.25), Stage(4, 0.1, 0.15, chosen=True))
    replace(loan_model(), path=path, source={"target": "paid"}).save("model.json")
    (tmp_path / "rows.csv").write_text("income,debt,home,paid\n50,2,owned,yes\n25,16,rented,no\n")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def test_show(run):
    assert run("show model.json") == f"{loan_model()}\n"
    assert "rounded" not in run("show model.json --exact --full")


def test_explain(run):
    lines = [line.split() for line in run("explain model.json rows.csv --row 1").splitlines()]
    assert ["Class", "no"] in lines
    assert ["Region", "2", "of", "class", "yes,"] in [line[:5] for line in lines]
    assert ["home", "rented", "+1.0000"] in lines
    assert ["(score)", "+1.0000"] in lines


def test_explain_takes_the_options_that_settle_a_file(run, tmp_path):
    (tmp_path / "odd.csv").write_text("income,debt,home\n50,unknown,owned\n")
    assert "Class      yes" in run("explain model.json odd.csv --gap unknown")


def test_explain_prints_a_long_face_only_in_full(run, tmp_path):
    column = Categorical("code", tuple((f"c{code}",) for code in range(200)))
    surfaces = Surfaces.of([[np.linspace(1, 2, 201)]])
    Model(Encoding((column,)), surfaces, Sign(1), np.arange(2)).save("codes.json")
    (tmp_path / "codes.csv").write_text("code\nc7\n")
    assert "(--full prints it)" in run("explain codes.json codes.csv")
    assert "c199" in run("explain codes.json codes.csv --full")


def test_explain_to_a_class(run):
    start = "explain model.json rows.csv --row 1 --to"
    assert run(f"{start} yes").split()[-3:] == ["home", "rented", "owned"]
    assert "income 25 31" in " ".join(run(f"{start} yes --freeze home --whole").split())
    assert "No row" in run(f"{start} yes --freeze home --bound income=..28")
    assert "income 25 30" in " ".join(run(f"{start} yes --bound home=rented").split())
    assert run(f"{start} yes --bound home=owned --bound home=rented") == run(f"{start} yes")
    assert "already" in run(f"{start} no")


def test_limits_may_be_spelt_as_a_file_may(run):
    start = "explain model.json rows.csv --row 1 --to"
    exact = run(f"{start} yes --freeze debt --decrease income --bound home=rented")
    assert run(f"{start} yes --freeze Debt --decrease INCOME --bound Home=Rented") == exact
    assert run(f"{start} YES").split()[-3:] == ["home", "rented", "owned"]
    model = replace(loan_model(), source={"units": {"debt": "%", "income": "$"}})
    found = bounds_of(model, ["Debt=14.8%..", "income=..$1,500"])
    assert found == {"debt": [0.148, None], "income": [None, 1500]}


@pytest.mark.parametrize(
    "options", ["", "rows.csv", "rows.csv --columns Debt income --row 1", "--kind path"]
)
def test_plot(run, options, tmp_path):
    run(f"plot model.json {options} -o picture.png")
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_points_are_coloured_by_their_labels_if_the_table_has_them(run, tmp_path):
    (tmp_path / "new.csv").write_text("income,debt,home\n50,2,owned\n25,16,rented\n")
    for name, predicted in [("rows", False), ("new", True)]:
        run(f"plot model.json {name}.csv -o picture.svg")
        assert ("predicted" in (tmp_path / "picture.svg").read_text()) == predicted


def test_plot_contributions_as_svg(run, tmp_path):
    run("plot model.json rows.csv --kind contributions --row 1 -o picture.svg")
    assert "home = rented" in (tmp_path / "picture.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain model.json rows.csv --row 2", "no row 2"),
        ("explain model.json rows.csv --freeze debt", "add --to"),
        ("explain model.json rows.csv --to no --bound debt", "LOW..HIGH"),
        ("explain model.json rows.csv --to no --bound home=owned..rented", "no category"),
        ("explain model.json rows.csv --to no --bound debt=1.. --bound debt=..9", "two ranges"),
        ("explain model.json rows.csv --to no --bound debt=low..", "'low'.*write a number"),
        ("explain model.json rows.csv --to no --bound debt=10%..", "with no unit"),
        ("plot model.json rows.csv --kind contributions -o a.png", "add --row"),
        ("plot model.json -o rows.csv", "not supported"),
        ("plot model.json rows.csv -o rows.csv", "also an input"),
    ],
)
def test_bad_options_are_named_and_lose_nothing(run, line, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        run(line)
    assert (tmp_path / "rows.csv").read_text().startswith("income")
