"""`polysep export`."""

import sys

import numpy as np
import pytest

from polysep import export, geometry
from polysep.cli.app import main
from polysep.model import Encoding, Model, Sign, Surfaces
from tests.export.cases import number

MODEL = Model(
    Encoding((number("a"), number("b"))),
    Surfaces.flat(np.array([[1.0, 0.5]]), np.array([-1.0])),
    Sign(1),
    np.array([3, 7]),
)


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run the command on MODEL, and return its exit code or message."""
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["polysep", "export", "model.json", "-o", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    return run


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("gate.c --proba", lambda: export.to_c(MODEL, "gate", proba=True).encode()),
        ("m.ONNX --scores", lambda: export.to_onnx(MODEL, scores=True)),
        (
            "m.sql --dialect duckdb --table t --keep id --keep a",
            lambda: export.to_sql(MODEL, "duckdb", "t", keep=["id", "a"]).encode(),
        ),
        ("m.lp --to 7", lambda: geometry.lp_text(MODEL, 7).encode()),
    ],
)
def test_the_extension_picks_the_target(command, tmp_path, line, expected):
    assert command(line) == 0
    assert (tmp_path / line.split()[0]).read_bytes() == expected()


def test_float32_changes_are_counted(command, tmp_path, capsys):
    (tmp_path / "rows.csv").write_text("a,b\n1.000000001,0\n2,0\n0,lost\n")
    assert command("m.c --float32 --data rows.csv --gap lost") == 0
    assert "changes the label of 1 of 3 rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("m.java", "use .c, .onnx, .sql, .lp"),
        ("m.sql --table t", "needs --dialect"),
        ("m.sql --table t --dialect oracle", "choose sqlite, duckdb, postgresql"),
        ("m.onnx --float32", "--float32 does not apply"),
        ("m.c --data rows.csv", "add --float32"),
        ("m.c --float32 --data absent.csv", "absent.csv"),
        ("m.lp", "needs --to"),
        ("m.lp --to 5", "'5'"),
    ],
)
def test_bad_input_is_explained_and_leaves_the_old_file(command, tmp_path, line, message):
    output = tmp_path / line.split()[0]
    output.write_text("old")
    assert message in command(line)
    assert output.read_text() == "old"
