"""`fit`, `predict` and `evaluate`, as a user meets them."""

import datetime as dt
import io
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import polysep
from polysep import MaxMinClassifier, load
from polysep.cli import parameters
from polysep.cli.arguments import ScoringOptions
from polysep.cli.reading import read_for
from polysep.tables import delimited
from tests.command import QUICK, as_csv, run, sample_rows, write
from tests.tables.test_files import CLEAN, ROWS, SAME, changed, dated, with_cell

AS_IT_IS = ScoringOptions()
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"])
X, Y = FRAME.drop(columns="label"), FRAME["label"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    assert not run("fit", write(folder / "t", CLEAN), "-o", folder / "m.json", *QUICK).error
    return folder / "m.json"


@pytest.fixture
def table(tmp_path):
    return lambda content: write(tmp_path / "table.csv", content)


def fit(path, *options):
    return run("fit", path, "-o", "model.json", *QUICK, *options)


def chances(outcome):
    return np.array([row[1:] for row in outcome.rows()[1:]], float)


def test_fit_reports_and_gives_the_model_that_python_gives(table):
    rows = [[f"n{at}" if at else "name", *row] for at, row in enumerate(ROWS)]
    report = fit(table(as_csv(rows))).out
    for line in (
        r"Read +40 rows",
        r"Target +'label' \(the last column\), 2 classes: 'bad', 'good'",
        r"Columns +5 used \(category: 1, date: 1, number: 3\)",
        r"Left out +'name' \(it is new in nearly every row\)",
        r"Size +\d+ planes?",
        r"Accuracy +[\d.]+% validated",
        rf"Baseline +{Y.value_counts(normalize=True).max():.1%} by always saying '{Y.mode()[0]}'",
        r"Written +model.json",
    ):
        assert re.search(f"(?m)^{line}$", report), line
    assert not fit(table(CLEAN)).error
    twin = MaxMinClassifier(max_planes=1).fit(X, Y)
    np.testing.assert_array_equal(load("model.json").predict_proba(X), twin.predict_proba(X))


def test_weights_groups_and_parameters_reach_the_estimator(table):
    weights, groups = np.arange(40) % 3, np.arange(40) // 2
    frame = FRAME.assign(w=weights, g=groups, junk=np.arange(40.0) ** 2)
    options = ["--weight", "w", "--group", "G", "--ignore", "junk,city", "--random-state=3"]
    assert not fit(table(frame.to_csv(index=False)), *options, "--class-weight", '{"bad": 4}').error
    rest = X.drop(columns="city")
    twin = MaxMinClassifier(max_planes=1, random_state=3, class_weight={"bad": 4})
    twin.fit(rest, Y, weights, groups)
    np.testing.assert_array_equal(load("model.json").predict_proba(X), twin.predict_proba(rest))


@pytest.mark.parametrize("kind", parameters.ESTIMATORS)
def test_every_parameter_is_an_option(kind):
    defaults = getattr(polysep, parameters.ESTIMATORS[kind])().get_params()
    words = [f"--{name.replace('_', '-')}={value}" for name, value in defaults.items()]
    listing = run("fit", "--model", kind, "--parameters").out
    assert all(word.partition("=")[0] in listing for word in words)
    assert parameters.configured(kind, parameters.split(words)[1]).get_params() == defaults


@pytest.mark.parametrize(
    ("kind", "options", "parameters"),
    [
        ("linear", ["--alpha", "1e-2", "--n-jobs", "-1"], {"alpha": 0.01}),
        ("quadratic", ["--terms", '[("rate", "income")]'], {"terms": [("rate", "income")]}),
    ],
)
def test_the_other_models(table, kind, options, parameters):
    assert not run("fit", "--model", kind, *options, table(CLEAN), "-o", "model.json").error
    twin = getattr(polysep, f"{kind.title()}Classifier")(**parameters).fit(X, Y)
    np.testing.assert_array_equal(load("model.json").predict_proba(X), twin.predict_proba(X))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN, ["--target", "lable"], "no column 'lable' for --target; the columns are 'city'"),
        (CLEAN, ["--target", "rate"], "'rate' is continuous.*--type 'rate=category'"),
        (CLEAN, ["--max-plane", "2"], "did you mean --max-planes"),
        (CLEAN, ["--max-planes", "few"], "max_planes must be"),
        (CLEAN, ["--class-weight", '{"ugly": 2}'], "'ugly', which is not a class"),
        (CLEAN, ["--weight", "income"], "line 6 needs a weight"),
        (CLEAN, ["--type", "rate=text"], "--type takes"),
        (CLEAN, ["-o", "table.csv"], "also an input"),
        (CLEAN, ["-o", "absent/model.json"], "cannot be written"),
        (changed(label=lambda cell: "same"), [], "only one class"),
        (
            with_cell(7, "label", "NA"),
            [],
            "1 missing value.*line 7.*--drop-unlabelled.*--not-gap 'NA'",
        ),
        (with_cell(7, "rate", "inf"), [], "'rate' holds infinity"),
        (with_cell(7, "rate", "1e308"), [], "'rate' holds infinity or a value too large"),
        ("x,id\n" + "".join(f"{n % 2},{n}\n" for n in range(30)), [], "name the --target"),
        (
            "x,y\n" + "".join(f"{n},c{n // 2}\n" for n in range(2002)),
            ["--target", "y"],
            "limit is 1,000",
        ),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_input_gets_one_line_and_loses_nothing(table, tmp_path, content, options, message):
    old = write(tmp_path / "model.json", "the old model")
    error = fit(table(content), *options).error
    assert re.fullmatch(f"Error: .*{message}.*", error)
    assert old.read_text() == "the old model"
    assert (tmp_path / "table.csv").read_bytes() == content.encode()


def test_a_class_of_one_row_stays_and_unlabelled_rows_can_go(table):
    outcome = fit(table(with_cell(7, "label", "odd") + "Oslo,,,,,\n"), "--drop-unlabelled")
    assert "1 row(s) without a label" in outcome.warnings
    assert load("model.json").classes.tolist() == ["bad", "good", "odd"]


def test_the_model_stores_the_spellings_of_a_category(table):
    assert not fit(table("a,y\n" + "Yes,p\nYes,p\nyes,p\n yes,p\nNo,q\n" * 4)).error
    fitted = load("model.json")
    assert [set(level) for level in fitted.encoding.columns[0].levels] == [
        {"No"},
        {"Yes", "yes", " yes"},
    ]
    expected = fitted.predict_proba(pd.DataFrame({"a": ["Yes", " yes", "yes", "maybe", None]}))
    outcome = run("predict", "model.json", table('a\nYes\n yes\nYES \nmaybe\n""\n'), "--proba")
    np.testing.assert_array_equal(chances(outcome), expected)
    assert (expected[:3] == expected[0]).all()
    assert "no category: 'maybe'" in outcome.warnings


MATCHED = {
    **SAME,
    "reversed, with more and without the target": as_csv([[*r[-2::-1], "x"] for r in ROWS]),
    "names in capitals": as_csv([map(str.upper, ROWS[0]), *ROWS[1:]]),
    "no header": as_csv(ROWS[1:]),
    "no header or target": as_csv([row[:-1] for row in ROWS[1:]]),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", MATCHED)
def test_predict_agrees_with_python(model, table, name):
    outcome = run("predict", model, table(MATCHED[name]), "--proba")
    header, *rows = outcome.rows()
    assert header == ["prediction", "probability_bad", "probability_good"]
    assert [row[0] for row in rows] == load(model).predict(X).tolist()
    np.testing.assert_array_equal(chances(outcome), load(model).predict_proba(X))


def test_predict_streams_in_order_and_a_late_fault_keeps_the_old_file(model, table, monkeypatch):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 7)
    assert [len(batch) for batch in read_for(load(model), str(table(CLEAN)), AS_IT_IS)] == [
        7
    ] * 5 + [5]
    assert not run("predict", model, table(CLEAN), "--keep", "rate", "-o", "out.csv").error
    assert (
        "line 40" in run("predict", model, table(with_cell(40, "rate", "x")), "-o", "out.csv").error
    )
    expected = X[["rate"]].assign(prediction=load(model).predict(X))
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_batches_can_keep_their_labels(model, table):
    (batch,) = read_for(
        load(model), str(table(with_cell(2, "label", "odd"))), AS_IT_IS, labels=True
    )
    assert batch["label"].to_list() == [None, *Y[1:]]
    (batch,) = read_for(load(model), str(table(X.to_csv(index=False))), AS_IT_IS, labels=True)
    assert batch.columns == list(X)


@pytest.mark.parametrize("labels", [("TRUE", "FALSE"), ("+1", "-1"), ("2.0", "40.0"), ("é", "07")])
def test_labels_come_back_as_given(table, labels):
    path = table("x,y\n" + "1,{}\n9,{}\n".format(*labels) * 6)
    assert not fit(path).error
    assert run("predict", "model.json", path).out.split()[1:] == [*labels] * 6
    assert json.loads(run("evaluate", "model.json", path, "--json").out)["accuracy"] == 1


def test_predict_reads_a_doubtful_file_as_training_did(table):
    train = dated("%d/%m/%Y").replace(",", ";").replace(".", ",").replace(";;", ";lost;")
    assert not fit(table(train.encode("cp1252")), "--gap", "lost", "--encoding", "cp1252").error
    test = "city;joined;income;rate;member\nZürich;01/02/2024;1.234;lost;true\n"
    row = {"city": "Zürich", "joined": "2024-02-01", "income": 1234, "rate": None, "member": 1}
    found = chances(run("predict", "model.json", table(test), "--proba"))
    np.testing.assert_array_equal(found, load("model.json").predict_proba(pd.DataFrame([row])))


def test_a_headerless_file_with_its_target_first(table):
    rows = [[label, *rest] for *rest, label in ROWS[1:]]
    assert "no header" in fit(table(as_csv(rows)), "--target", "x0").out
    expected = load("model.json").predict(X.to_numpy()).tolist()
    for test in (rows, [row[1:] for row in rows], rows[:1]):
        assert (
            run("predict", "model.json", table(as_csv(test))).out.split()[1:]
            == expected[: len(test)]
        )
    incomplete = chances(run("predict", "model.json", table("bad,Oslo,,,2,\n"), "--proba"))
    assert (incomplete == load("model.json").predict_proba([["Oslo", None, None, 2, None]])).all()
    assert "by position" in run("predict", "model.json", table("1,2\n3,4\n")).error


def test_a_model_fitted_to_an_array_takes_columns_by_position(table):
    numbers = X[["income", "rate"]]
    fitted = MaxMinClassifier(max_planes=1).fit(numbers.to_numpy(), Y).model_
    fitted.save("model.json")
    for content in numbers.assign(y=Y).to_csv(index=False), numbers.to_csv():
        outcome = run("predict", "model.json", table(content))
        assert outcome.out.split()[1:] == fitted.predict(numbers.to_numpy()).tolist()
        assert "by position" in outcome.warnings


def test_predict_names_a_missing_column_and_takes_no_rows(model, table):
    assert "lacks: 'city'" in run("predict", model, table(as_csv(r[1:] for r in ROWS))).error
    assert run("predict", model, table(as_csv(ROWS[:1]))).out == "prediction\n"


def test_formulas_stay_text(table):
    cells = ["=1+1", "@SUM(A1)", "+a", "-2+3", " =A1", "+1", "-1.5e3", "-", "+", "007", 'a,"b"']
    rows = [[cell, at % 2, ["=cmd", "+1"][at % 2]] for at, cell in enumerate(cells * 2)]
    path = table(as_csv([["=id", "x", "y"], *rows]))
    assert not fit(path, "--ignore", "=id").error
    header, *found = run("predict", "model.json", path, "--keep", "=id").rows()
    assert header == ["'=id", "prediction"]
    assert [row[0] for row in found[:11]] == [f"'{cell}" for cell in cells[:5]] + cells[5:]
    assert {row[1] for row in found} == {"'=cmd", "+1"}


def assert_scores(found, truth, probabilities, weights=None):
    predicted = np.array(["bad", "good"])[probabilities.argmax(axis=1)]
    pair, weighted = (truth, predicted), {"sample_weight": weights}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(*pair, **weighted))
    assert found["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(*pair, **weighted)
    )
    assert found["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities, **weighted))
    assert found["confusion_matrix"] == metrics.confusion_matrix(*pair, **weighted).tolist()
    share = np.average(truth == "good", weights=weights)
    assert found["majority_baseline"] == pytest.approx(max(share, 1 - share))


def test_cross_validation_agrees_with_scikit_learn(table):
    found = json.loads(run("evaluate", table(CLEAN), "--folds", 3, "--json", *QUICK).out)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    estimator = MaxMinClassifier(max_planes=1)
    assert_scores(found, Y, cross_val_predict(estimator, X, Y, cv=folds, method="predict_proba"))


def test_cross_validation_keeps_groups_whole(table):
    """The label is a function of the group alone, so only a leak could predict it."""
    rows = [["g", "copy", "y"]] + [[n, f"c{n}", "ab"[n % 2]] for n in range(8)] * 6
    options = "--folds", 2, "--json", *QUICK
    leaky = json.loads(run("evaluate", table(as_csv(rows)), "--ignore", "g", *options).out)
    whole = json.loads(run("evaluate", table(as_csv(rows)), "--group", "g", *options).out)
    assert (leaky["accuracy"], whole["accuracy"]) == (1, 0.5)


def test_a_saved_model_is_scored_on_a_test_file(model, table, monkeypatch):
    monkeypatch.setattr(delimited, "batch_rows", lambda width: 16)
    frame = pd.read_csv(io.StringIO(as_csv(sample_rows(90)))).assign(w=np.arange(90) % 4)
    frame.loc[::7, "label"] = "bad"
    path = table(frame.to_csv(index=False))
    found = json.loads(run("evaluate", model, path, "--weight", "w", "--json").out)
    assert_scores(found, frame["label"], load(model).predict_proba(frame), frame["w"])
    shouted = changed(label=str.upper)
    assert run("evaluate", model, table(shouted)).out == run("evaluate", model, table(CLEAN)).out
    outcome = run("evaluate", model, table(with_cell(30, "label", "odd")))
    assert "no class 'odd'" in outcome.warnings
    assert re.search(r"(?s)Accuracy.*Balanced.*Log loss.*Majority.*bad +good +odd", outcome.out)
    assert "no column 'label'" in run("evaluate", model, table(X.to_csv(index=False))).error


def amounts(pattern, values):
    return "x;y\n" + "".join(
        f"{pattern.format(value)};{at // 20}\n" for at, value in enumerate(values)
    )


POINTS, SHARES = range(1, 41), [n / 100 for n in range(1, 41)]


@pytest.mark.parametrize(
    ("trained", "given", "outcome"),
    [
        (amounts("{}%", POINTS), "12", "without a unit here, but was with % .* 1% to 40%"),
        (amounts("{}%", SHARES), "0.12", "without a unit here, but was with %"),
        (amounts("{}", POINTS), "12%", "with % here, but was without a unit .* 1 to 40"),
        (amounts("{}", SHARES), "0.12%", "with % here, but was without a unit"),
        (amounts("${}", POINTS), "€12", r"with € here, but was with \$"),
        (amounts("{} kg", POINTS), "12 lb", "with lb here, but was with kg"),
        (amounts("{}", POINTS), "12 kg", "with kg here, but was without a unit"),
        (amounts("{}%", [*range(39), 900]), "2", "without a unit here, but was with %"),
        (amounts("{}%", [*range(30)] * 9 + [900]), "0.9", "without a unit here, but was with %"),
        (amounts("{0}:{0:02}", range(24)), "16", "without a unit here, but was with hh:mm"),
        (amounts("{}%", [*range(39), 900]), "0.2", 0.2),
        (amounts("{} years", POINTS), "1 year", 1),
        (amounts("USD {}", POINTS), "12 USD", 12),
        (amounts("{}%", POINTS), "12%", 0.12),
        (amounts("{}%", POINTS), "0.12", 0.12),
        (amounts("{}", SHARES), "12%", 0.12),
        (amounts("${}", POINTS), "12", 12),
        (amounts("{},5 °C", POINTS), "12,25°C", 12.25),
    ],
    ids=lambda value: str(value)[:12],
)
def test_another_unit_is_refused_and_another_spelling_is_read(table, trained, given, outcome):
    assert not fit(table(trained)).error
    found = run("predict", "model.json", table(f"x;z\n{given};0\n"), "--proba")
    if isinstance(outcome, str):
        assert re.search(f"column 'x' is written {outcome}", found.error)
    else:
        assert (chances(found) == load("model.json").predict_proba([[outcome]])).all()


@pytest.mark.parametrize("factor", [10, 0.01])
def test_a_rescaled_column_is_refused_but_an_outlier_or_a_later_year_is_not(table, factor):
    heights = np.arange(150, 230, 2)
    assert not fit(table(amounts("{}", heights))).error
    path = table(amounts("{:.2f}", heights * factor))
    for command in "predict", "evaluate", "explain":
        assert re.search("150 to 228.*--extrapolate", run(command, "model.json", path).error)
    assert len(run("predict", "model.json", path, "--extrapolate").rows()) == 41
    assert len(run("predict", "model.json", table(amounts("{}", [1700]))).rows()) == 2
    assert not fit(table(amounts("{}", [2019] * 20 + [2020] * 20))).error
    assert len(run("predict", "model.json", table(amounts("{}", [2026] * 40))).rows()) == 41


def test_the_stored_unit_reads_a_batch_in_which_few_cells_have_it(table):
    assert not fit(table(amounts("{} kg", POINTS))).error
    found = run("predict", "model.json", table("x\n6 kg\n17\n21\n"), "--proba")
    assert (chances(found) == load("model.json").predict_proba([[6], [17], [21]])).all()
    assert "'7 lb'" in run("predict", "model.json", table("x\n6 kg\n7 lb\n")).error


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([1, 2] * 20, [9] * 20),
        ([1, 2] * 20, [*range(3, 13)] * 2),
        (np.linspace(21, 29, 40), np.linspace(0, 2, 20)),
        (POINTS, range(1000, 1040)),
    ],
)
def test_drift_gets_a_warning_and_an_answer(table, trained, given):
    assert not fit(table(amounts("{}", trained))).error
    found = run("predict", "model.json", table(amounts("{}", given)))
    assert len(found.rows()) == 1 + len(given)
    assert "same units?" in found.warnings


def test_an_outlier_in_training_does_not_hide_another_unit(table):
    metres = np.linspace(1.5, 1.9, 100)
    assert not fit(table(amounts("{}", [175, *metres]))).error
    assert "--extrapolate" in run("predict", "model.json", table(amounts("{}", metres * 100))).error


@pytest.mark.parametrize("name", ["model.c", "model.SQL", "other.csv", "book.xlsx"])
def test_a_model_is_not_written_over_an_export_or_a_table(table, tmp_path, name):
    kept = write(tmp_path / name, "kept")
    error = run("fit", table(CLEAN), "-o", kept).error
    assert "end it in .json" in error
    assert ("polysep export" in error) == name.startswith("model")
    assert kept.read_text() == "kept"


def test_an_id_that_is_declared_a_number_is_used(table):
    path = table(FRAME.to_csv(index_label="id"))
    assert "--type 'id=number'" in fit(path).warnings
    assert "6 used" in fit(path, "--type", "id=number").out
    assert load("model.json").encoding.used[0].name == "id"


def test_a_saved_index_is_left_out_and_the_model_serves_pandas_too(table):
    path = table(FRAME.sort_values("label", ignore_index=True).to_csv())
    assert "Left out  'Unnamed: 0' (it is an index or an ID)" in fit(path).out
    expected = load("model.json").predict_proba(pd.read_csv(path))
    assert (chances(run("predict", "model.json", path, "--proba")) == expected).all()
    assert len(run("predict", "model.json", table(CLEAN)).rows()) == 41


def test_row_numbers_without_a_name_are_asked_about_where_they_give_the_class_away(table):
    path = table("".join(f"{n + 1},{n * 7 % 5},{n // 15}\n" for n in range(30)))
    assert "--ignore x0" in fit(path).error
    assert "2 used" in fit(path, "--type", "x0=number").out


def test_the_report_says_how_its_figures_are_weighted(table):
    path = table("x,w,y\n" + "1,1,a\n2,1,a\n3,6,b\n" * 10)
    report = fit(path, "--weight", "w").out
    assert "validated, weighted by --weight\n" in report
    assert "75.0% by always saying 'b', weighted alike" in report
    report = fit(path, "--class-weight", "balanced").out
    assert re.search("weighted by --class-weight\nBaseline  50.0%", report)


def test_any_single_value_can_be_kept(table):
    assert not fit(table(amounts("{}", POINTS))).error
    kept = {"wait": dt.timedelta(seconds=90.5), "key": b"\xff\0", "at": dt.time(9), "tags": [1]}
    pl.DataFrame([{"x": 1, **kept}]).write_parquet("t.parquet")
    found = run("predict", "model.json", "t.parquet", "--keep", "wait,key,at").rows()
    assert found[1][:3] == ["90.5", "ff00", "09:00:00"]
    assert "'tags' holds lists" in run("predict", "model.json", "t.parquet", "--keep", "tags").error


def test_a_code_that_lost_its_zeros_is_still_its_category(table):
    assert not fit(table("zip,y\n" + "01234,a\n56789,b\n" * 9), "--type", "zip=category").error
    found = chances(run("predict", "model.json", table("zip\n1234\n"), "--proba"))
    assert (found == load("model.json").predict_proba([["01234"]])).all()


def test_stray_rows_do_not_pass_for_classes(table):
    rows = "red,a\nblue,b\n" * 15
    assert (
        "line 32 repeats the header" in fit(table(f"hue,y\n{rows}hue,y\n{rows}"), "--header").error
    )
    assert (
        "'c' has only one row, on line 32"
        in fit(table(f"hue,y\n{rows}red,c\n"), "--header").warnings
    )


def test_a_named_pandas_index_is_not_taken_for_the_target():
    FRAME.set_index(pd.Index([f"k{i}" for i in range(40)], name="key")).to_parquet("t.parquet")
    assert "'label' (the last column)" in fit("t.parquet").out


def test_evaluate_says_what_it_lacks(model, table):
    assert "name a table after it" in run("evaluate", model).error
    lopsided = table("x,y\n" + "".join(f"{n},{n == 0}\n" for n in range(30)))
    assert "rarer class" in run("evaluate", lopsided, *QUICK).error
