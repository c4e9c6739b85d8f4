"""`fit`, `predict` and `evaluate`, as a user meets them."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import polysep
from polysep import MaxMinClassifier, load
from polysep.cli import parameters
from polysep.cli.reading import read_for
from polysep.tables import delimited
from tests.command import QUICK, as_csv, run, sample_rows, write
from tests.test_files import CLEAN, ROWS, SAME, changed, dated, with_cell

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
        (with_cell(7, "label", "NA"), [], "1 gap.*line 7.*--drop-unlabelled.*--not-gap 'NA'"),
        (with_cell(7, "rate", "inf"), [], "'rate' holds infinity"),
        (with_cell(7, "rate", "1e308"), [], "'rate' holds infinity or a value too large"),
        ("x,id\n" + "".join(f"{n % 2},{n}\n" for n in range(30)), [], "name the --target"),
        (
            "x,y\n" + "".join(f"{n},c{n}\n" for n in range(1001)),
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
    assert [len(batch) for batch in read_for(load(model), str(table(CLEAN)))] == [7] * 5 + [5]
    assert not run("predict", model, table(CLEAN), "--keep", "rate", "-o", "out.csv").error
    assert (
        "line 40" in run("predict", model, table(with_cell(40, "rate", "x")), "-o", "out.csv").error
    )
    expected = X[["rate"]].assign(prediction=load(model).predict(X))
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)


def test_batches_can_keep_their_labels(model, table):
    (batch,) = read_for(load(model), str(table(with_cell(2, "label", "odd"))), labels=True)
    assert batch["label"].to_list() == [None, *Y[1:]]
    (batch,) = read_for(load(model), str(table(X.to_csv(index=False))), labels=True)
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
    found = chances(run("predict", "model.json", table(test.encode("cp1252")), "--proba"))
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
    gapped = chances(run("predict", "model.json", table("bad,Oslo,,,2,\n"), "--proba"))
    assert (gapped == load("model.json").predict_proba([["Oslo", None, None, 2, None]])).all()
    assert "by position" in run("predict", "model.json", table("1,2\n3,4\n")).error


def test_a_model_fitted_to_an_array_takes_columns_by_position(table):
    numbers = X[["income", "rate"]]
    fitted = MaxMinClassifier(max_planes=1).fit(numbers.to_numpy(), Y).model_
    fitted.save("model.json")
    outcome = run("predict", "model.json", table(numbers.assign(y=Y).to_csv(index=False)))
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
    outcome = run("evaluate", model, table(with_cell(30, "label", "odd")))
    assert "no class 'odd'" in outcome.warnings
    assert re.search(r"(?s)Accuracy.*Balanced.*Log loss.*Majority.*bad +good +odd", outcome.out)
    assert "no column 'label'" in run("evaluate", model, table(X.to_csv(index=False))).error


def test_other_units_at_predict_are_questioned(table):
    assert not fit(table("share,y\n" + "".join(f"{n}%,{n // 20}\n" for n in range(40)))).error
    assert "same units" in run("predict", "model.json", table("share\n12\n35\n")).warnings
    assert not run("predict", "model.json", table("share\n0.12\n0.35\n")).warnings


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
