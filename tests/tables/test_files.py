"""A table saved in any usual way reads as the clean one, or stops with the cause and the remedy."""

import bz2
import csv
import datetime as dt
import gzip
import lzma
import tempfile
import unicodedata
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from polysep.cli.arguments import ColumnOptions, FileOptions
from polysep.cli.training_set import read_training_set
from polysep.tables import delimited
from tests.command import as_csv, sample_rows, write

ROWS = sample_rows()
CLEAN = as_csv(ROWS)
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def read(content, columns=None, **file):
    with tempfile.TemporaryDirectory() as folder:
        path = write(Path(folder, "a [1].data"), content)
        return read_training_set(str(path), ColumnOptions(**columns or {}), FileOptions(**file))


def changed(separator=",", **changes):
    """The sample, with a function applied to the cells of each named column."""
    header, *body = ROWS
    body = [
        [
            changes.get(name, str)(cell) if cell else ""
            for name, cell in zip(header, row, strict=True)
        ]
        for row in body
    ]
    return as_csv([header, *body], separator)


def dated(pattern):
    return changed(joined=lambda cell: dt.date.fromisoformat(cell).strftime(pattern))


def with_cell(line, column, cell):
    rows = [list(row) for row in ROWS]
    rows[line - 1][ROWS[0].index(column)] = cell
    return as_csv(rows)


def comma(cell):
    return cell.replace(".", ",")


SAME = {
    "clean": CLEAN,
    "tabs": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "spaces": as_csv([[cell or "?" for cell in row] for row in ROWS], " "),
    "decimal commas": changed(";", rate=comma),
    "quoted decimal commas": changed(rate=comma),
    "thousands commas": changed(income=lambda cell: f"{int(cell):,}"),
    "thousands points": changed(";", rate=comma, income=lambda c: f"{int(c):,}".replace(",", ".")),
    "thousands spaces": changed(income=lambda cell: f"{int(cell):,}".replace(",", "\xa0")),
    "currency": changed(income=lambda cell: f"${int(cell):,}.00"),
    "rupees": changed(income=lambda cell: f"₹{int(cell):,}.00"),
    "currency code": changed(income=lambda cell: f"USD {int(cell):,}.00"),
    "reais": changed(";", rate=comma, income=lambda cell: f"R$ {cell},00"),
    "brackets": changed(rate=lambda cell: f"({cell[1:]})" if "-" in cell else cell),
    "minus sign": changed(rate=lambda cell: cell.replace("-", "\u2212")),
    "exponents": changed(rate=lambda cell: f"{float(cell):E}"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n \n", 3) + ",,,,,\n\n",
    "title": "Members, by city\n\n" + CLEAN,
    "padded title": "Members,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + CLEAN,
    "group names": "who,,money,,,\n" + CLEAN,
    "separator line": "sep=;\n" + as_csv(ROWS, ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL),
    "padded quotes": as_csv(ROWS, quoting=csv.QUOTE_ALL).replace(",", " , "),
    "loose accents": unicodedata.normalize("NFD", CLEAN),
    "letter case": changed(member=str.upper).replace("Oslo", "OSLO", 2),
    **{
        f"missing {text}": with_cell(6, "income", text)
        for text in ("?", "NA", " n/a", "NaN", "NULL")
    },
    **{
        f"dates {pattern}": dated(pattern)
        for pattern in (
            *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"),
            *("%Y-%m-%dT02:00:00+02:00", "%m/%d/%Y 12:00 AM", "%Y-%m-%d 00:00:00.000 UTC"),
        )
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}


def assert_is_sample(training_set):
    city, joined, income, rate, member, label = zip(*ROWS[1:], strict=True)
    expected = {
        "city": pl.Series(city, dtype=pl.Categorical),
        "joined": list(map(dt.datetime.fromisoformat, joined)),
        "income": [float(cell) if cell else None for cell in income],
        "rate": list(map(float, rate)),
        "member": [float(cell == "true") for cell in member],
    }
    found = training_set.X.fill_nan(None)
    assert_frame_equal(found, pl.DataFrame(expected), check_exact=True, categorical_as_str=True)
    assert training_set.y.tolist() == list(label)


@pytest.mark.parametrize("name", SAME)
def test_reads_as_the_clean_file(name):
    assert_is_sample(read(SAME[name]))


@pytest.mark.parametrize("name", ["clean", "quotes", "blank rows", "decimal commas"])
def test_batches_join_up(monkeypatch, name):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 3)
    assert_is_sample(read(SAME[name]))


def test_a_line_break_in_a_cell_may_cross_batches(monkeypatch):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 2)
    text = 'note,x,y\na,1,p\n"b\n\nc",2,q\nd,3,p\ne,4,q\n'
    assert read(text).X["note"].to_list() == ["a", "b\n\nc", "d", "e"]
    with pytest.raises(ValueError, match="line 8 has 'x'"):
        read(text + "f,x,p\n")


SETTLED = {
    "latin": (CLEAN.encode("cp1252"), "not UTF-8.*--encoding", {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8.*--encoding", {"encoding": "utf-16"}),
    "unmarked": (CLEAN.encode("utf-16-le"), "not UTF-8", {"encoding": "utf-16-le"}),
    "word": (
        with_cell(6, "income", "lost"),
        "column 'income'.*line 6 has 'lost'.*--gap 'lost'",
        {"gap": ["lost"]},
    ),
    "units": (CLEAN.replace("\n", "\n-,day,EUR,%,-,-\n", 1), "line 2.*--skip 2", {"skip": ["2"]}),
    "totals": (CLEAN + "Total,,99,1.5,,good\n", "line 42.*totals.*--skip 42", {"skip": ["42"]}),
    "short row": (CLEAN + "Oslo,good\n", "line 42 has 2 cell.*--skip 42", {"skip": ["42-43"]}),
    "long row": (CLEAN + ",".join([*ROWS[1], "7"]), "line 42 has 7 cell", {"skip": ["42,50"]}),
    "header again": (CLEAN + ",".join(ROWS[0]), "line 42 repeats the header", {"skip": ["42"]}),
    "odd separator": (as_csv(ROWS, "~"), "--separator", {"separator": "~"}),
}


@pytest.mark.parametrize("name", SETTLED)
def test_a_refusal_names_the_option_that_settles_it(name):
    content, message, option = SETTLED[name]
    with pytest.raises(ValueError, match=message):
        read(content)
    assert_is_sample(read(content, **option))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no rows"),
        (with_cell(2, "rate", "about 3"), "column 'rate'.*line 2 has 'about 3'"),
        (with_cell(9, "rate", "1,5"), "column 'rate'.*line 9 has '1,5'"),
        (with_cell(9, "joined", "2024-02-30"), "column 'joined'.*line 9 has '2024-02-30'"),
        ("d,y\n13/01/2024,a\n14/01/2024,b\n01/15/2024,a\n", "line 4 has '01/15/2024'"),
        ("born,y\n25/03/55,a\n26/03/85,b\n", "'25/03/55' on line 2.*four digits"),
        ("share,y\n12%,a\n15%,b\n12,a\n", "'12' on line 4, among percentages"),
        ("price,y\n$1,a\n$2,b\n$3,a\n€4,b\n", "line 5 has '€4'"),
        (CLEAN.replace(",bad\n", ',"bad\n', 1), "opens a quote"),
        (CLEAN.replace(",bad\n", ',"bad\n', 2), "opens a quote"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1\x15\x04 and no more", "cannot be read"),
        ('{"a": 1, "b": 2}\n', "JSON"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_faults_are_named(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_day_and_month_are_never_guessed():
    text = "day,y\n01/02/2024,a\n03/04/2024,b\n"
    with pytest.raises(ValueError, match="--dates day-first or --dates month-first"):
        read(text)
    assert read(text, dates="day-first").X["day"][0] == dt.datetime(2024, 2, 1)
    assert read(text, dates="month-first").X["day"][0] == dt.datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [("x;y\n1.234;a\n5.678;b\n", 1.234, 1234), ('x,y\n"1,234",a\n7,b\n', 1234, 1.234)],
)
def test_a_mark_before_three_digits_is_never_guessed(text, point, comma):
    with pytest.raises(ValueError, match="--decimal point or --decimal comma"):
        read(text)
    assert read(text, decimal="point").X["x"][0] == point
    assert read(text, decimal="comma").X["x"][0] == comma


@pytest.mark.parametrize(
    ("top", "body", "names"),
    [
        ("5.1,3.5,a", "4.9,3.0,a\n6.3,3.3,b\n5.8,2.7,b", None),
        ("1,2,0", "4,3,1\n6,3,0\n5,2,1", None),
        ("?,?,0", "4,3,1\n6,3,0\n5,2,1", None),
        (",,a", "4,3,a\n6,3,b\n5,2,b", None),
        ("red,big,a", "red,small,b\nblue,big,a\nblue,small,b", None),
        ("1,5;2,5;a", "3,5;4,5;a\n5,5;1,5;b\n2,5;2,5;b", None),
        ("  1.5   2\ta", " 3.5   4\ta\n 15.5  1\tb\n2.5 2 b", None),
        ("colour,size,y", "red,small,b\nblue,big,a\nblue,small,b", ["colour", "size"]),
        ("0,1,2", "4,3,1\n6,3,0\n5,2,1", ["0", "1"]),
        ("0,1,2,3,y", "4,3,1,1,0\n6,3,0,2,1\n5,2,1,3,1", ["0", "1", "2", "3"]),
        ("400.5,401,kind", "4,3,a\n6,3,b\n5,2,a\n1,1,b", ["400.5", "401"]),
        (",a,a,y", "0,4,3,p\n1,6,3,q", ["Unnamed: 0", "a", "a.1"]),
        (",a,b,y", "0,r,s,p\n1,t,u,q", ["Unnamed: 0", "a", "b"]),
        (",a,b,y", "0,r,s,p\n1,t,u,q\n2,r,s,p\n3,t,u,q", ["Unnamed: 0", "a", "b"]),
        (
            ",a,b,y",
            "0,5more,1,p\n" + "1,2,3,q\n2,3,4,p\n3,5more,2,q\n" * 3,
            ["Unnamed: 0", "a", "b"],
        ),
        (",0,1,y", "0,4,3,p\n1,6,3,q", ["Unnamed: 0", "0", "1"]),
        (",0,1,2", "0,4,3,1\n1,6,3,0", ["Unnamed: 0", "0", "1"]),
        (",3.5,1", "4.9,3.0,0\n6.3,3.3,1\n5.8,2.7,1", None),
        ("^a$,*,y", "1,4,p\n2,6,q", ["^a$", "*"]),
    ],
)
def test_the_first_row_is_never_lost(top, body, names):
    training_set = read(f"{top}\n{body}\n")
    assert training_set.X.columns == (names or ["x0", "x1"])
    assert len(training_set.y) == len(body.splitlines()) + (names is None)


def test_a_numeral_as_target_makes_no_header_of_data():
    with pytest.raises(ValueError, match=r"no column '0'.*'x0', 'x1', 'x2'"):
        read("0,5,1\n1,7,2\n0,2,2\n", {"target": "0"})


def test_a_doubtful_first_row_is_asked_about():
    text = "9,3,c\n4,3,a\n6,3,b\n5,2,a\n1,1,b\n"
    with pytest.raises(ValueError, match=r"line 1 .* --header or --no-header"):
        read(text)
    assert [len(read(text, header=header).y) for header in (True, False)] == [4, 5]


def test_codes_with_words_become_categories_aloud():
    text = "doors,y\n" + "2,a\n3,b\n4,a\n5more,b\n" * 10
    with pytest.warns(UserWarning, match=r"'doors' is read as text.*'5more'"):
        assert read(text).X["doors"].dtype == pl.Categorical


def test_many_missing_values_of_one_spelling_do_not_make_categories():
    text = "x,y\n" + "".join(f"{n}.5,a\nunknown,b\nunknown,b\n" for n in range(20))
    with pytest.raises(ValueError, match="line 3 has 'unknown'"):
        read(text)


def test_a_word_after_every_number_is_their_unit():
    training_set = read(
        changed(income=lambda cell: f"{int(cell):,} EUR", rate=lambda cell: f"{cell}m/s")
    )
    assert_is_sample(training_set)
    assert training_set.read_options.units == {"income": "EUR", "rate": "m/s"}


def column_of(cells):
    return read("x;y\n" + "".join(f"{cell};{at % 2}\n" for at, cell in enumerate(cells))).X["x"]


def test_a_percentage_is_the_very_number_that_its_share_is():
    tenths = range(-999, 1000)
    assert column_of(f"{n / 10}%" for n in tenths).to_list() == [n / 1000 for n in tenths]
    assert column_of(["1.48e1%", "(14.8%)", ".5 %", "0.5"]).to_list() == [0.148, -0.148, 0.005, 0.5]


@pytest.mark.parametrize(
    ("pattern", "cell", "value"),
    [
        ("{} years", "1 year", 1),
        ("Rs. {}", "Rs. 12,34,567.50", 1234567.5),
        ("EUR {}", "-EUR 1.234,5", -1234.5),
        ("{}:30", "16:15", 58500),
        ("{}:30", "12:15:01 AM", 901),
        ("{}:30", "4:15pm", 58500),
        ("SKU {}", "SKU 1", "SKU 1"),
        ("{} ms", "1 m", "1 m"),
    ],
)
def test_amounts_and_times_of_day_are_numbers_and_codes_are_not(pattern, cell, value):
    assert column_of([cell, *map(pattern.format, range(2, 20))])[0] == value


@pytest.mark.parametrize(
    ("pattern", "copies"), [("${:,}.31", 1), ("${:,}.31", 4), ("{},5 kg", 4), ("${:,}", 1)]
)
def test_a_target_of_amounts_is_no_set_of_classes(pattern, copies):
    text = "x;y\n" + "".join(f"1;{pattern.format(n * 1001)}\n" for n in range(30)) * copies
    with pytest.raises(ValueError, match="--type 'y=category'"):
        read(text, {"target": "y"})
    assert len(read(text, {"target": "y", "type": ["y=category"]}).labels) == 30


def test_types_and_missing_values_can_be_forced():
    text = "zip,land,x,y\n01234,NA,-999.0,a\n1234,DE,12%,b\n"
    training_set = read(text, {"type": ["zip=category"]}, gap=["-999"], not_gap=["NA"])
    assert training_set.X.rows() == [("01234", "NA", None), ("1234", "DE", 0.12)]


@pytest.mark.parametrize(
    ("cells", "classes", "spellings"),
    [
        ("+1|-1|1.0|+1", [1, -1, 1, 1], {1: "+1", -1: "-1"}),
        ("TRUE|FALSE|true|TRUE", [True, False, True, True], {True: "TRUE", False: "FALSE"}),
        ("07|7|07|7", ["07", "7", "07", "7"], {"07": "07", "7": "7"}),
        ("é| é|e\u0301|x", ["é", "é", "é", "x"], {"é": "é", "x": "x"}),
    ],
)
def test_labels_keep_their_spelling(cells, classes, spellings):
    training_set = read("x,y\n" + "".join(f"1,{cell}\n" for cell in cells.split("|")))
    assert (training_set.y.tolist(), training_set.labels) == (classes, spellings)


def test_labels_that_differ_in_case_stay_distinct_aloud():
    with pytest.warns(UserWarning, match="'Yes', 'yes' differ only in case"):
        assert read("x,y\n1,Yes\n2,yes\n3,no\n").y.tolist() == ["Yes", "yes", "no"]
