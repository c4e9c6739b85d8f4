"""What only the SQL export promises."""

import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from polysep import export
from polysep.model import Encoding, Highest, Model, Numeric, Surfaces
from tests.export.cases import (
    AWKWARD,
    category,
    frame_for,
    large_model,
    many_levels,
    number,
    plain_frame,
)
from tests.export.targets import assert_agrees
from tests.models import random_model

FLAG = Numeric("x", 0.0, 1.0, 0.0, 1.0, 0.5, whole=True, flags_gaps=True)
NUMBER, DATE = number("x", flags_gaps=True), number("x", date=True, flags_gaps=True)
CODES = category("x", "1", "2.5", "1.0", "True", flags_gaps=True)
CURVE = number("x", flags_gaps=True, knots=(0.0, 2.0, 6.0))
SQLITE, SERVERS = ["sqlite"], ["duckdb", "postgresql"]


def mirror(column):
    """A model whose scores are the column's features."""
    encoding = Encoding((column,))
    surfaces = Surfaces.flat(np.eye(encoding.width), np.zeros(encoding.width))
    return Model(encoding, surfaces, Highest(), np.arange(encoding.width))


CELLS = [
    (SQLITE + SERVERS, NUMBER, "INTEGER", "3", [3, 0]),
    (SQLITE + SERVERS, NUMBER, "NUMERIC(6, 2)", "0.1", [0.1, 0]),
    (SQLITE + SERVERS, NUMBER, "TEXT", "'-2.5'", [-2.5, 0]),
    (SQLITE + SERVERS, FLAG, "BOOLEAN", "TRUE", [1, 0]),
    (SQLITE + SERVERS, FLAG, "DOUBLE PRECISION", "0.25", [0.25, 0]),
    (SQLITE + SERVERS, DATE, "DATE", "'1969-12-31'", [-86400, 0]),
    (SQLITE + SERVERS, DATE, "TIMESTAMPTZ", "'1970-01-01 02:00:01.5+02:00'", [1.5, 0]),
    (SQLITE + SERVERS, CODES, "INTEGER", "1", [1, 0, 0, 0, 0]),
    (SQLITE + SERVERS, CODES, "DOUBLE PRECISION", "1.0", [1, 0, 0, 0, 0]),
    (SQLITE + SERVERS, CODES, "DOUBLE PRECISION", "2.5", [0, 1, 0, 0, 0]),
    (SQLITE + SERVERS, CODES, "TEXT", "'1.0'", [0, 0, 1, 0, 0]),
    (SQLITE + SERVERS, CODES, "TEXT", "''", [0, 0, 0, 0, 1]),
    (SQLITE + SERVERS, FLAG, "TEXT", "'True'", [1, 0]),
    (SQLITE + SERVERS, FLAG, "TEXT", "'FALSE'", [0, 0]),
    (SERVERS, CODES, "BOOLEAN", "TRUE", [0, 0, 0, 1, 0]),
    (SERVERS, CODES, "DOUBLE PRECISION", "'NaN'", [0, 0, 0, 0, 1]),
    (SERVERS, NUMBER, "DOUBLE PRECISION", "'NaN'", [0, 1]),
    (["sqlite", "duckdb"], CODES, "TEXT COLLATE NOCASE", "'TRUE'", [0, 0, 0, 0, 0]),
    (SQLITE, NUMBER, "REAL", "''", [0, 1]),
    (SQLITE, NUMBER, "REAL", "'12 kg'", [None, None]),
    (SQLITE + SERVERS, CURVE, "INTEGER", "3", [1, 0.25, 0]),
    (SQLITE + SERVERS, CURVE, "TEXT", "'10'", [1, 1, 0]),
    (SERVERS, CURVE, "DOUBLE PRECISION", "'NaN'", [0, 0, 1]),
    (SQLITE, CURVE, "REAL", "''", [0, 0, 1]),
    (SQLITE, CURVE, "REAL", "'12 kg'", [None, None, None]),
    (SQLITE, DATE, "INTEGER", "1700000000", [1.7e9, 0]),
    (SQLITE, DATE, "TEXT", "'31/12/2020'", [None, None]),
]


@pytest.mark.parametrize(
    ("database", "column", "kind", "cell", "features"),
    [(dialect, *case) for dialects, *case in CELLS for dialect in dialects],
    indirect=["database"],
)
def test_a_cell_is_read_by_value_whatever_its_type(database, column, kind, cell, features):
    database.execute(f"CREATE TABLE t (x {kind})")
    database.execute(f"INSERT INTO t VALUES ({cell})")
    query = export.to_sql(mirror(column), database.dialect, "t", scores=True)
    assert list(database.execute(query).fetchone()[1:]) == features


def test_kept_columns_come_first_and_the_query_makes_a_view(database):
    model = random_model("sign", np.random.default_rng(0))
    frame = plain_frame([[1, 2, 3]]).assign(**{name: name for name in AWKWARD})
    database.store(frame, "t")
    schema = "public" if database.dialect == "postgresql" else "main"
    query = export.to_sql(model, database.dialect, "t", schema=schema, keep=[*AWKWARD, "x1"])
    database.execute(f"CREATE VIEW answers AS {query}")
    cursor = database.execute("SELECT * FROM answers")
    assert [entry[0] for entry in cursor.description] == [*AWKWARD, "x1", "prediction"]
    assert cursor.fetchall() == [(*AWKWARD, 2, *model.predict([[1, 2, 3]]))]


@pytest.mark.parametrize("table", ["step1", "source", 'a "b"; --'])
def test_any_table_name(database, table):
    model, frame = random_model("sign", np.random.default_rng(0)), plain_frame([[1, 2, 3]])
    assert_agrees(database.run(model, frame, table), model, frame)


def test_a_large_category_is_matched_by_exact_text_whatever_the_collation(database):
    kind = "TEXT" if database.dialect == "postgresql" else "TEXT COLLATE NOCASE"
    database.execute(f"CREATE TABLE t (x {kind})")
    database.execute("INSERT INTO t VALUES ('zoe'), ('ZOE')")
    model = random_model("sign", np.random.default_rng(0), Encoding((many_levels("x", 300),)))
    rows = database.execute(export.to_sql(model, database.dialect, "t", keep="x", scores=True))
    found = {row[0]: row[2:] for row in rows.fetchall()}
    expected = model.class_scores(pd.DataFrame({"x": list(found)}))
    np.testing.assert_allclose(list(found.values()), expected)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_looks_up_in_a_utf16_database(database):
    database.execute("PRAGMA encoding = 'UTF-16be'")
    rng = np.random.default_rng(0)
    encoding = Encoding((CURVE, many_levels("town", 300)))
    model, frame = random_model("vote", rng, encoding), frame_for(encoding, rng, 320)
    assert_agrees(database.run(model, frame), model, frame)


def test_more_large_categories_than_sqlite_can_join_at_once(database):
    rng = np.random.default_rng(0)
    encoding = Encoding(tuple(many_levels(f"x{index}", 33) for index in range(70)))
    model, frame = random_model("sign", rng, encoding), frame_for(encoding, rng, 40)
    assert_agrees(database.run(model, frame), model, frame)


def test_a_missing_column_is_an_error_and_not_a_string(database):
    database.store(pd.DataFrame({"y": ["1"]}), "t")
    with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match="x"):
        database.execute(export.to_sql(mirror(CODES), database.dialect, "t"))


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("n_knots", [0, 40])
def test_postgresql_does_not_compile_the_query_for_a_million_rows(database, n_knots):
    columns = ", ".join(f"random() AS x{index}" for index in range(16))
    database.execute(f"CREATE VIEW t AS SELECT {columns} FROM generate_series(1, 1000000)")
    knots = tuple(map(float, range(n_knots)))
    encoding = Encoding(tuple(number(f"x{index}", knots=knots) for index in range(16)))
    model = large_model(np.random.default_rng(0), 26, 4, 4, encoding.width)
    query = export.to_sql(replace(model, encoding=encoding), "postgresql", "t")
    [(plans,)] = database.execute(f"EXPLAIN (FORMAT JSON) {query}")
    [(threshold,)] = database.execute("SHOW jit_above_cost")
    assert plans[0]["Plan"]["Total Cost"] < float(threshold)


@pytest.mark.parametrize(("dialect", "width"), [("sqlite", 2001), ("postgresql", 1665)])
def test_too_many_columns_are_refused_with_the_remedy(dialect, width):
    model = large_model(np.random.default_rng(0), 2, 1, 1, width)
    with pytest.raises(ValueError, match=f"{width:,} columns.*use the duckdb dialect"):
        export.to_sql(model, dialect, "t")


def test_names_that_an_engine_would_confuse_are_refused():
    model = random_model("sign", np.random.default_rng(0))
    with pytest.raises(ValueError, match="adds a column 'Prediction'"):
        export.to_sql(model, "sqlite", "t", keep=["Prediction"])
    model = replace(model, encoding=Encoding(tuple(map(number, "aAb"))))
    with pytest.raises(ValueError, match="cannot tell the columns 'a' and 'A' apart"):
        export.to_sql(model, "duckdb", "t")
