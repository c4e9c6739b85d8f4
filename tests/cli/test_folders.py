"""`fit` and `predict` on a folder or a glob, against the same rows in one file."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster

from polysep import load
from polysep.cli.folders import parts_of
from tests.command import run, sample_rows

LINEAR = ("--model", "linear", "--n-jobs", "1")


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield "--scheduler", cluster.scheduler_address


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()


def write(name, header, rows):
    Path(name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]), "utf-8")


def uneven_parts():
    """One file is empty, one has a single class, one lacks a column's cells, and one shouts."""
    header, *rows = sample_rows(120)
    rows = sorted(rows, key=lambda row: row[-1])
    rows[:10] = [["", "", *row[2:]] for row in rows[:10]]
    rows[-20:] = [[row[0].upper(), *row[1:]] for row in rows[-20:]]
    write("whole.csv", header, rows)
    for number, (first, last) in {1: (0, 10), 2: (10, 100), 3: (0, 0), 10: (100, 120)}.items():
        write(f"parts/part.{number}.csv", header, rows[first:last])
    Path("parts/_SUCCESS").touch()


@pytest.mark.parametrize("roles", [(), ("--group", "rate")])
def test_a_folder_gives_the_model_and_the_answers_of_one_file(scheduler, roles):
    uneven_parts()
    report = run("fit", "parts", "-o", "parts.json", *LINEAR, *roles, *scheduler)
    assert "120 rows from 4 files" in report.out, report.error
    twin = run("fit", "whole.csv", "-o", "whole.json", *LINEAR, *roles)
    assert report.out.splitlines()[-2] == twin.out.splitlines()[-2] != ""  # the baseline
    ours, theirs = load("parts.json"), load("whole.json")
    assert ours.source == theirs.source
    spellings = [[*map(set, m.encoding.columns[0].levels)] for m in (ours, theirs)]
    assert spellings[0] == spellings[1]
    assert ours.encoding.features[4:] == tuple(map(pytest.approx, theirs.encoding.features[4:]))
    if not roles:  # groups fall into other folds
        np.testing.assert_allclose(ours.surfaces.weights, theirs.surfaces.weights)
    words = "--proba", "--keep", "rate"
    found = run("predict", "parts.json", "parts/*.csv", *words, *scheduler).rows()
    assert found == run("predict", "parts.json", "whole.csv", *words).rows()


def test_the_other_commands_take_a_folder_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    uneven_parts()
    run("fit", "whole.csv", "-o", "model.json", *LINEAR)
    for words in (
        ("evaluate", "--folds", 2, *LINEAR),
        ("evaluate", "model.json"),
        ("explain", "model.json", "--row", 105),
    ):
        assert run(*words, "parts").out == run(*words, "whole.csv").out != ""


def test_parquet_files_get_a_local_cluster_and_their_weights_count():
    for label, weight in (0, 1.0), (1, 5.0):
        frame = pl.DataFrame({"x": [0.0, 1, 2, 3] * 5, "weight": weight, "label": label})
        frame.write_parquet(f"parts/{label}.parquet")
    report = run("fit", "parts", "-o", "model.json", "--weight", "weight", *LINEAR)
    assert "83.3% by always saying '1'" in report.out, report.error
    assert load("model.json").predict([[0], [3]]).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("x,label\nred,a\nblue,b\n", "differ in the kind of column 'x'"),
        ("z,label\n1,a\n2,b\n", "differ in their columns"),
        (
            "x,label\n1,a\n2,\n",
            "b.csv: the target 'label' has 1 missing value(s), the first on line 3",
        ),
    ],
)
def test_files_that_do_not_agree_are_named(scheduler, second, message):
    Path("parts/a.csv").write_text("x,label\n1,a\n2,b\n")
    Path("parts/b.csv").write_text(second)
    error = run("fit", "parts", "-o", "model.json", *scheduler).error
    assert message in error
    assert "b.csv" in error


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("1.500", "8.000,5", "differ in their decimal mark"),
        ("10%", "10", "differ in the unit of column 'x'"),
        ("$10", "€10", "differ in the unit of column 'x'"),
        ("10%", "0.5", ""),
        ("$10", "20", ""),
    ],
)
def test_numbers_must_mean_the_same_in_every_file(scheduler, first, second, message):
    for name, cell in ("a", first), ("b", second):
        Path(f"parts/{name}.csv").write_text("x\tlabel\n" + f"{cell}\t{name}\n" * 2, "utf-8")
    error = run("fit", "parts", "-o", "model.json", *LINEAR, *scheduler).error
    assert message in error if message else not error


def test_a_decimal_mark_is_remembered_whichever_file_shows_it(scheduler):
    Path("parts/a.csv").write_text("x;label\n1;a\n2;a\n")
    Path("parts/b.csv").write_text("x;label\n8,5;b\n9,25;b\n")
    run("fit", "parts", "-o", "model.json", *LINEAR, *scheduler)
    assert load("model.json").source["decimal"] == ","


def test_a_warning_on_a_worker_reaches_the_user_with_its_files(scheduler):
    for name in "abc":
        Path(f"parts/{name}.csv").write_text("x,label\n1,a\n2,b\n3,\n")
    words = "fit", "parts", "-o", "model.json", "--drop-unlabelled"
    assert "a.csv and 2 more, each: 1 row(s) without" in run(*words, *LINEAR, *scheduler).warnings


@pytest.mark.parametrize("data", ["_all", "_all/*", "_all/**", "_all/**/*.csv"])
def test_every_part_is_found_once_and_nothing_else(data):
    for name in "a.csv", "year=1/b.csv", "_temporary/0/a.csv", ".cache/a.csv", "year=1/_note.csv":
        Path("_all", name).parent.mkdir(parents=True, exist_ok=True)
        Path("_all", name).write_text("x,label\n")
    Path("_all/empty.csv").touch()
    assert [Path(name).name for name in parts_of(data)] == ["a.csv", "b.csv"]


def test_a_file_with_no_label_yet_is_dropped_only_on_request(scheduler):
    Path("parts/a.csv").write_text("x,label\n1,a\n2,b\n")
    Path("parts/b.csv").write_text("x,label\n3,\n4,\n")
    words = "fit", "parts", "-o", "model.json", *LINEAR, *scheduler
    assert "b.csv: the target 'label' is empty" in run(*words).error
    report = run(*words, "--drop-unlabelled")
    assert "2 rows" in report.out
    assert "b.csv: 2 row(s) without a label" in report.warnings


def test_sparse_parts_are_refused(scheduler):
    Path("parts/a.svm").write_text("1 1:1\n2 2:1\n")
    assert "a.svm: a sparse table" in run("fit", "parts", "-o", "model.json", *scheduler).error


def test_a_broken_link_is_not_passed_over():
    uneven_parts()
    Path("parts/lost.csv").symlink_to("nowhere")
    assert "lost.csv: No such file" in run("fit", "parts", "-o", "model.json").error


def test_a_glob_that_the_shell_expanded_gets_a_hint():
    assert "in quotes" in run("fit", "a.csv", "b.csv", "-o", "model.json").error


def test_what_cannot_work_is_refused_before_a_cluster_starts(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "holds no file" in run("fit", "parts/*.csv", "-o", "model.json").error
    uneven_parts()
    assert "would be lost" in run("fit", "parts", "-o", "parts/part.1.csv").error
    assert "the dask extra" in run("fit", "parts", "-o", "model.json").error
