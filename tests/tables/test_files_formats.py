"""Parquet, workbooks, LIBSVM and ARFF, checked against other programs' writers."""

import datetime as dt
import gzip
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from sklearn.datasets import dump_svmlight_file

from polysep import load
from polysep.tables import typed
from tests.command import QUICK, run, write
from tests.tables.test_files import CLEAN, ROWS, assert_is_sample, read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def sample_frame():
    return pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"]).astype({"joined": "M8[us]"})


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 2, 1, row)  # from cell B3 on
    return content.getvalue()


def test_parquet_with_a_pandas_index(monkeypatch):
    monkeypatch.setattr(typed, "batch_rows", lambda width: 3)
    frame = sample_frame().set_axis(np.random.default_rng(0).permutation(len(ROWS) - 1))
    assert_is_sample(read(frame.to_parquet()))


def test_parquet_keeps_its_types():
    content = io.BytesIO()
    columns = {
        "code": ["01", "1"],
        "price": [Decimal("1.25"), None],
        "wait": [dt.timedelta(minutes=1), dt.timedelta(0)],
        "tags": [[1], [2]],
        "y": ["1", "2"],
    }
    pl.DataFrame(columns).write_parquet(content)
    with pytest.raises(ValueError, match=r"'tags' holds lists.*--ignore"):
        read(content.getvalue())
    training_set = read(content.getvalue(), {"ignore": ["tags"]})
    assert training_set.X.rows() == [("01", 1.25, 60.0), ("1", None, 0.0)]
    assert training_set.y.tolist() == ["1", "2"]


def test_a_workbook_with_a_title_and_another_sheet():
    body = sample_frame().astype(object).where(pd.notna, None).to_numpy().tolist()
    tiny = [["x", "y"], [1.2345678901234e-12, 1], ["lost", 2], [3, 1]]
    content = workbook(
        empty=[], note=[["Read me"]], members=[["Members"], [], ROWS[0], *body], tiny=tiny
    )
    with pytest.warns(UserWarning, match=r"sheet 'members'.*--sheet"):
        assert_is_sample(read(content))
    with pytest.raises(ValueError, match="line 5 has 'lost'"):
        read(content, sheet="tiny")
    training_set = read(content, sheet="tiny", skip=["5"])
    assert (training_set.X["x"].to_list(), training_set.y.tolist()) == (
        [1.2345678901234e-12, 3],
        [1, 1],
    )


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_as_scikit_learn_writes_it(zero_based):
    rng, content = np.random.default_rng(0), io.BytesIO()
    X, y = rng.normal(size=(300, 6)).round(6) * (rng.random((300, 6)) < 0.3), np.arange(300) % 3
    queries = np.arange(300) // 10
    dump_svmlight_file(X, y, content, zero_based=zero_based, comment="a note", query_id=queries)
    training_set = read(gzip.compress(content.getvalue()))
    np.testing.assert_array_equal(training_set.X.toarray(), X)
    np.testing.assert_array_equal(training_set.y, y)
    assert (
        len(set(zip(training_set.groups, queries, strict=True)))
        == len(set(training_set.groups))
        == 30
    )
    assert training_set.read_options.index_base == (not zero_based)


def test_libsvm_as_people_type_it():
    training_set = read("\ufeff+1 2:0.5\t1:1e1 # a: b\r\n\r\n-1\r\n1.0  3:+2 \r\n")
    assert training_set.X.toarray().tolist() == [[10, 0.5, 0], [0, 0, 0], [0, 0, 2]]
    assert training_set.y.tolist() == [1, -1, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 2:x", "line 4 has '2:x'"),
        ("1 -2:1", "line 4 has '-2:1'"),
        ("1 2:1 2:3", "line 4 gives one index twice"),
        ("1,2 2:1", "line 4 has several labels"),
        ("2:1", "missing value.*line 4"),
        ("1 4000000000:1", "limit is 100,000"),
    ],
)
def test_libsvm_faults(line, message):
    with pytest.raises(ValueError, match=message):
        read(f"1 1:1\n2 2:1\n1 3:1\n{line}\n")


@pytest.mark.parametrize("base", [0, 1])
def test_a_libsvm_test_file_keeps_the_base_and_the_width(tmp_path, base):
    a, b, c = range(base, base + 3)
    train = write(tmp_path / "train", f"+1 {a}:1 {c}:1\n-1 {b}:1\n-1 {b}:2 {c}:1\n+1 {a}:2\n" * 5)
    model = tmp_path / "model.json"
    assert not run("fit", train, "-o", model, *QUICK).error
    expected = load(model).predict_proba([[0, 1, 0]])[0].tolist()
    for line in (f"-1 {b}:1", f"{b}:1", f"0 {b}:1 9:5"):
        outcome = run("predict", model, write(tmp_path / "test", line), "--proba")
        label, *chances = outcome.rows()[1]
        assert (label, list(map(float, chances))) == ("-1", expected)
        assert ("not used: '9'" in outcome.warnings) == ("9:5" in line)


ARFF = """% a comment
@RELATION\tdays
@ATTRIBUTE\t'wind speed'\tINTEGER
@attribute sky {clear, 'light rain'}
@attribute day date "yyyy-MM-dd"
@attribute class {1, 2}

@DATA
"""


@pytest.mark.parametrize(
    "body",
    [
        "0, clear, 2024-01-02, 1\n% between\n2.5,'light rain',?,2\n?,?,2024-03-04,2\n",
        "{2 2024-01-02}\n{0 2.5, 1 'light rain', 2 ?, 3 2}\n{0 ?, 1 ?, 2 2024-03-04, 3 2}\n",
    ],
)
def test_arff(body):
    training_set = read(ARFF + body)
    assert training_set.X.fill_nan(None).to_dict(as_series=False) == {
        "wind speed": [0, 2.5, None],
        "sky": ["clear", "light rain", None],
        "day": [dt.datetime(2024, 1, 2), None, dt.datetime(2024, 3, 4)],
    }
    assert training_set.y.tolist() == ["1", "2", "2"]
    with pytest.raises(ValueError, match=r"line 9 is not valid ARFF \(bad nominal value"):
        read(ARFF + "1,fog,?,1\n" + body)


def test_sparse_arff_stays_sparse_and_is_matched_by_name(tmp_path):
    def arff(names, body):
        header = "".join(f"@attribute {name} numeric\n" for name in names)
        return write(tmp_path / names, f"@relation r\n{header}@attribute y {{p,q}}\n@data\n{body}")

    model = tmp_path / "model.json"
    assert not run("fit", arff("abc", "{0 1}\n{1 1, 3 q}\n" * 9), "-o", model, *QUICK).error
    assert load(model).encoding.names == ("a", "b", "c")
    assert run("predict", model, arff("ba", "{0 1}\n{1 1}\n")).out.split()[1:] == ["q", "p"]


def test_libsvm_takes_missing_values_and_never_guesses_at_a_new_index_0(tmp_path):
    assert np.isnan(read("1 1:-999\n2 1:3\n", gap=["-999"]).X[0, 0])
    model, test = tmp_path / "model.json", write(tmp_path / "test", "1 0:1\n2 1:1\n")
    run("fit", write(tmp_path / "train", "1 1:1\n2 2:1\n" * 9), "-o", model, *QUICK)
    assert "--index-base 0" in run("predict", model, test).error
    assert run("predict", model, test, "--index-base", 0).out.split()[1:] == ["1", "2"]
