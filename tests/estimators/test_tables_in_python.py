"""Tables as people hold them in Python: each gives the right model or a clear error."""

import copy
import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from polysep import LinearClassifier, MaxMinClassifier, load
from polysep.model import Categorical, Encoding, Ignored, Numeric, frames, kernels
from polysep.model.table import as_table
from polysep.training.columns import draft_encoding

seeded = settings(max_examples=8, derandomize=True, deadline=None, database=None)


def wedge(n_rows, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, 3)).round(2)
    return X, (X[:, 0] + X[:, 2] / 2 > np.abs(X[:, 1]) - 0.5).astype(int)


def fit(X, y, **options):
    return MaxMinClassifier(4, n_jobs=1).fit(X, y, **options)


def assert_same(first, second):
    assert first.model_.encoding.features == second.model_.encoding.features
    np.testing.assert_array_equal(first.model_.surfaces.weights, second.model_.surfaces.weights)


def accuracy_after(change):
    X, y = wedge(1400)
    X = change(X)
    return fit(X[:400], y[:400]).score(X[400:], y[400:])


@seeded
@given(st.integers(0, 2), st.integers(-60, 60), st.sampled_from([-1, 1]), st.floats(-1e9, 1e9))
def test_rescaling_or_shifting_a_column_leaves_accuracy_in_place(column, power, sign, shift):
    def change(X):
        X[:, column] = (X[:, column] + shift) * sign * 10.0**power
        return X

    assert accuracy_after(change) > 0.96


@seeded
@given(st.integers(0, 1000))
def test_the_order_of_rows_does_not_matter(seed):
    X, y = wedge(150)
    order = np.random.default_rng(seed).permutation(150)
    assert_same(fit(X, y), fit(X[order], y[order]))


@seeded
@given(st.lists(st.text("ab'é 1", max_size=4), min_size=2, max_size=2, unique=True))
def test_renaming_classes_leaves_accuracy_in_place(names):
    X, y = wedge(1400)
    labels = np.array(names)[y]
    assert fit(X[:400], labels[:400]).score(X[400:], labels[400:]) > 0.96


def test_wild_outliers_do_not_flatten_the_other_rows():
    def change(X):
        X[:4, 0], X[4:6, 1] = 1e9, -1e60
        return X

    assert accuracy_after(change) > 0.95


def test_an_outlier_does_not_flatten_a_column_that_is_nearly_always_zero():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(20_000) < 0.015, rng.uniform(1, 2, 20_000), 0)
    amount[0] = 1e12
    column = fit(amount[:, None], amount > 0).model_.encoding.columns[0]
    assert column.scale < 1


def test_a_constant_column_has_no_effect():
    X, y = wedge(200)
    constant = np.where(y, 14.62, np.nextafter(14.62, 15))
    clf = fit(np.column_stack([X, constant]), y)
    assert isinstance(clf.model_.encoding.columns[3], Ignored)
    np.testing.assert_array_equal(*(clf.decision_function([[0, 0, 0, c]]) for c in (14.62, 1e9)))


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e308])
def test_infinity_is_refused_by_column(value):
    X, y = wedge(50)
    X[7, 1] = value
    with pytest.raises(ValueError, match="'x1' holds infinity"):
        fit(X, y)


@pytest.mark.parametrize("n_rows", [3, 500, 120_000])
def test_a_class_of_one_row_is_kept(n_rows):
    X, y = wedge(n_rows)
    y[:3] = 0, 1, 2
    clf = MaxMinClassifier(1).fit(X, y)
    assert list(clf.classes_) == [0, 1, 2]
    assert clf.predict_proba(X[:1]).shape == (1, 3)


def test_one_row_per_class_is_learnt_without_validation():
    clf = fit([[0, 1], [5, 2], [2, 9]], ["a", "b", "c"])
    assert list(clf.predict([[0, 1], [5, 2], [2, 9]])) == ["a", "b", "c"]
    assert clf.path_[0].validation_error is None


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], [3, 70], [1.0, 2.0]])
@pytest.mark.parametrize("holder", [np.array, list, pd.Series, pl.Series])
def test_labels_come_back_as_given(labels, holder):
    [found] = fit([[0], [1], [8], [9]], holder([*np.repeat(labels, 2).tolist()])).predict([[9]])
    assert found == labels[1]
    assert type(found.item()) is type(labels[1])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a"] * 4, {}, "only one class"),
        ([0.1, 0.2, 0.3, 0.4], {}, "continuous"),
        ([0, 1, np.nan, 1], {}, "missing values.*row index 2"),
        (["a", None, "b", "a"], {}, "missing values.*row index 1"),
        (["a", np.nan, "b", "a"], {}, "missing values.*row index 1"),
        (pd.array([1, 0, 1, None], "Int64"), {}, "missing values.*row index 3"),
        (["a", 1, "a", 1], {}, "text and numbers"),
        ([0, 1, 0], {}, "4 rows, but the target 3"),
        ([0, 1, 0, 1], {"sample_weight": [0] * 4}, "Every weight is zero"),
        ([0, 1, 0, 1], {"sample_weight": [1, 1, -1, 1]}, "not negative"),
    ],
)
def test_a_bad_target_is_explained(y, options, message):
    with pytest.raises(ValueError, match=message):
        fit([[0], [1], [2], [3]], y, **options)


def test_the_same_row_with_different_labels_gets_its_frequency():
    clf = fit([[0]] * 100 + [[1]] * 100, [0] * 80 + [1] * 20 + [0] * 30 + [1] * 70)
    np.testing.assert_allclose(clf.predict_proba([[0], [1]])[:, 1], [0.2, 0.7], atol=0.07)


def test_rows_and_classes_of_zero_weight_are_absent():
    X, y = wedge(200)
    X[150:, 0], y[190:] = np.inf, 5
    weighted = fit(X, y, sample_weight=np.arange(200) < 150)
    assert_same(weighted, fit(X[:150], y[:150]))
    assert list(weighted.model_.classes) == [0, 1]


def test_class_weights_move_the_boundary():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.1
    X = rng.normal(y, 1)[:, None]
    assert not MaxMinClassifier(1).fit(X, y).predict([[1.0]])
    balanced = MaxMinClassifier(1, class_weight="balanced").fit(X, y)
    assert balanced.predict_proba([[0.5]])[0, 1] == pytest.approx(0.5, abs=0.05)


def test_groups_stop_near_copies_from_flattering_validation():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X, y = rng.normal(size=(60, 30))[groups] + rng.normal(0, 0.01, (480, 30)), groups % 2
    assert min(stage.validation_error for stage in fit(X, y).path_) < 0.05
    assert min(stage.validation_error for stage in fit(X, y, groups=groups).path_) > 0.25


def frozen_map(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def test_every_form_of_a_numeric_table_gives_the_same_model(tmp_path):
    X, y = wedge(150)
    X = (X * 4).round()
    X[X == 0] = 0  # no negative zero
    expected, compiled = fit(X, y), len(kernels.predict.signatures)
    forms = np.asfortranarray, np.float32, np.int16, sparse.csc_array, pd.DataFrame, pl.DataFrame
    for table in *(form(X) for form in forms), X.tolist(), frozen_map(X, tmp_path):
        assert_same(fit(table, y), expected)
    assert len(kernels.predict.signatures) == compiled


def customers(n_rows=300):
    rng = np.random.default_rng(0)
    day = rng.integers(400, size=n_rows)
    columns = {
        "plan": rng.choice(["basic", "plus", None], n_rows).tolist(),
        "calls": [
            None if absent else int(n) for absent, n in zip(day % 9 == 0, day % 7, strict=True)
        ],
        "joined": [dt.datetime(2024, 1, 1) + dt.timedelta(int(d)) for d in day],
        "paying": (day % 2 == 0).tolist(),
    }
    return columns, (day > 200) ^ (np.array(columns["plan"]) == "plus")


@pytest.mark.parametrize(
    "form",
    [
        lambda c: pd.DataFrame(c).convert_dtypes(),
        lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
        lambda c: pd.DataFrame(c, dtype=object),
        lambda c: pd.DataFrame(c).astype({"plan": pd.CategoricalDtype(["x", "plus", "basic"])}),
        lambda c: pd.DataFrame(c).assign(
            joined=lambda f: f.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        ),
        pl.DataFrame,
        lambda c: pl.DataFrame(c).cast({"plan": pl.Categorical, "joined": pl.Date}),
    ],
)
def test_every_kind_of_frame_gives_the_same_model_and_is_left_alone(form):
    columns, y = customers()
    plain, frame = pd.DataFrame(columns), form(columns)
    before, clf = copy.deepcopy(frame), fit(frame, y)
    assert_same(clf, fit(plain, y))
    np.testing.assert_array_equal(clf.decision_function(frame), clf.decision_function(plain))
    assert clf.score(frame, y) > 0.95
    assert frame.equals(before)


def test_the_estimator_refuses_other_columns_and_the_model_matches_them_by_name():
    columns, y = customers()
    frame = pd.DataFrame(columns)
    clf, other = fit(frame, y), frame.iloc[:, ::-1].assign(extra=1)
    with pytest.raises(ValueError, match="feature names should match"):
        clf.predict(other)
    np.testing.assert_array_equal(clf.model_.predict(other), clf.predict(frame))


def test_text_columns_are_identifiers_categories_or_numbers():
    X, y = wedge(1000)
    frame = pd.DataFrame({"id": [f"row {i}" for i in range(1000)], "size": X[:, 0].astype(str)})
    frame["code"] = (np.arange(1000) % 300 + 10_000).astype(str)
    with pytest.warns(UserWarning, match="'id' is left out|'code' is read as 300"):
        columns = fit(frame, y).model_.encoding.columns
    assert [type(column) for column in columns] == [Ignored, Numeric, Categorical]
    assert len(columns[2].levels) == 300
    frame.loc[5, "size"] = "?"
    with pytest.raises(ValueError, match=r"'size' holds numbers but also text such as '\?'"):
        fit(frame, y)


def test_far_more_columns_than_rows():
    rng = np.random.default_rng(0)
    y = np.arange(240) % 2
    X = rng.normal(size=(240, 2000))
    X[:, :40] += y[:, None] * 1.2
    assert MaxMinClassifier().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_limits_are_refused():
    with pytest.raises(ValueError, match="1,001 classes"):
        fit(np.arange(1001)[:, None], np.arange(1001))
    with pytest.raises(ValueError, match="limit is 100,000"):
        fit(sparse.eye(10, 50_000_000), np.arange(10) % 2)


def test_iso_text_is_a_date_and_digits_of_many_lengths_are_numbers():
    day = np.arange(400)
    dates = (np.datetime64("2024-01-01") + day).astype(str)
    frame = pd.DataFrame({"joined": dates, "count": (day * 7 % 331).astype(str)})
    clf = fit(frame[::2], day[::2] > 200)
    assert [column.date for column in clf.model_.encoding.columns] == [True, False]
    assert clf.score(frame[1::2], day[1::2] > 200) > 0.97
    frame["count"] = ["?", *(day[1:] % 15).astype(str)]
    with pytest.raises(ValueError, match="'count' holds numbers but also text"):
        fit(frame, day > 200)


@pytest.mark.parametrize(
    ("values", "kind"),
    [(range(18, 80), Numeric), (range(1950, 2020), Numeric), (range(1000, 9000, 97), Categorical)],
)
def test_ages_and_years_as_text_are_numbers_but_postcodes_are_not(values, kind):
    table = as_table([[str(value)] for value in values] * 2)
    assert type(draft_encoding(table, np.ones(table.shape[0])).columns[0]) is kind


def test_a_category_with_few_rows_per_value_is_questioned():
    X, y = wedge(300)
    frame = pd.DataFrame(X).add_prefix("x").assign(patient=[f"p{i // 3}" for i in range(300)])
    with pytest.warns(UserWarning, match="'patient' is read as 100 categories"):
        fit(frame, y)


@pytest.mark.parametrize(("n_rows", "copies", "weight"), [(60, 1, 100), (150, 2, 1)])
def test_weights_and_oversampled_copies_do_not_validate_each_other(n_rows, copies, weight):
    X, y = np.random.default_rng(0).normal(size=(n_rows, 40)), np.arange(n_rows) % 2
    clf = fit(np.tile(X, (copies, 1)), np.tile(y, copies), sample_weight=weight)
    assert min(stage.validation_error for stage in clf.path_) > 0.25


@pytest.mark.parametrize(("y", "repeats"), [([0, 1, 1, 0], 20), ([0, 0, 0, 1], 1)])
def test_a_truth_table_is_learnt(y, repeats):
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert list(fit(X * repeats, y * repeats).predict(X)) == y


def test_a_rounding_error_does_not_change_the_model():
    X, y = wedge(300)
    spellings = X.round(2), (100 * X).round() * 0.01
    scores = [fit(cells, y).decision_function(X) for cells in spellings]
    np.testing.assert_allclose(*scores, rtol=1e-6, atol=1e-6)


def test_score_takes_the_labels_that_fit_does_and_no_others():
    X, _ = wedge(200)
    y = pd.cut(X[:, 0], [-np.inf, np.median(X[:, 0]), np.inf])
    clf = fit(X, y)
    assert clf.score(X, y) > 0.95
    with pytest.raises(ValueError, match="The target holds labels such as"):
        clf.score(X, y.astype(str))
    with pytest.raises(ValueError, match="one value per row"):
        clf.score(X, "label")


def test_groups_that_allow_no_validation_are_refused():
    X, y = wedge(100)
    with pytest.raises(ValueError, match="No group can be held out"):
        fit(X, y, groups=y)


def test_one_outlier_does_not_flatten_a_small_table():
    X, y = wedge(40)
    X[0, 0] = 1e6
    assert fit(X, y).model_.encoding.columns[0].scale < 2


def test_categories_in_another_spelling_are_refused_and_new_ones_are_questioned():
    clf = fit(pd.DataFrame({"code": ["007", "Yes"] * 20}), [0, 1] * 20)
    for cells in [7], [7.0, None], ["yes", "7"] * 20:
        with pytest.raises(ValueError, match=r"'code'.*as training did, '(007|Yes)'"):
            clf.predict(pd.DataFrame({"code": cells}))
    with pytest.warns(UserWarning, match="No value of column 'code'"):
        clf.predict(pd.DataFrame({"code": ["009"] * 20}))


def sorted_by_class(n_rows=60):
    X, y = wedge(n_rows)
    return X[np.argsort(y)], np.sort(y)


@pytest.mark.parametrize(
    "name", ["Unnamed: 0", "", "index", "ID", "PassengerId", "user_id", "RowNumber", "S.No", "No"]
)
def test_numbers_that_only_name_the_rows_are_left_out(name):
    X, y = sorted_by_class()
    columns = dict(zip("abc", X.T, strict=True))
    with pytest.warns(UserWarning, match=f"{name!r} is left out"):
        clf = fit(pl.DataFrame({**columns, name: np.arange(60) * 3 + 7}), y)
    assert [type(column) for column in clf.model_.encoding.columns] == [Numeric] * 3 + [Ignored]


@pytest.mark.parametrize(
    "name",
    [
        *("candidate_id", "update_id", "ticket_id", "loanid", "loan_no", "employee_number"),
        *("Unnamed: 0", "parcelid", "badge_no", "ClaimNumber", "id_parcel"),
    ],
)
def test_a_counter_is_left_out_under_any_name_for_an_id(name):
    table = as_table(pd.DataFrame({name: np.r_[5000:5300]}))
    with pytest.warns(UserWarning, match="is left out"):
        assert isinstance(draft_encoding(table, np.ones(300)).columns[0], Ignored)


@pytest.mark.parametrize(
    "times", [np.r_[1990:2020], np.r_[202401:202413], np.r_[20240101:20240131]]
)
def test_a_saved_index_of_times_stays(times):
    table = as_table(pd.DataFrame({"Unnamed: 0": times}))
    assert isinstance(draft_encoding(table, np.ones(len(times))).columns[0], Numeric)


def test_a_period_is_the_moment_at_which_it_starts():
    months = pd.Series([*pd.period_range("2020-01", periods=39, freq="M"), None], dtype="period[M]")
    y, starts = np.arange(40) // 20, months.dt.start_time.to_frame("month")
    clf = fit(months.to_frame("month"), y)
    assert_same(clf, fit(starts, y))
    assert (clf.predict(months.to_frame("month")) == clf.predict(starts)).all()


def test_dicts_are_matched_by_key():
    columns, y = customers()
    frame = pd.DataFrame(columns)
    model, backwards = fit(frame, y).model_, frame.iloc[:, ::-1]
    expected, rows = model.class_scores(frame), backwards.to_dict("records")
    for table in rows, backwards.to_dict("list"):
        np.testing.assert_array_equal(model.class_scores(table), expected)
    np.testing.assert_array_equal(model.class_scores(rows[0]), expected[:1])
    with pytest.raises(ValueError, match="columns that the table lacks"):
        model.predict({"other": 1})
    unnamed = fit(*wedge(40)).model_
    assert (
        unnamed.class_scores({"x2": 3, "x0": 1, "x1": 2}) == unnamed.class_scores([[1, 2, 3]])
    ).all()


def test_a_saved_index_is_left_out_even_if_it_starts_again():
    X, y = sorted_by_class()
    frame = pd.DataFrame({"Unnamed: 0": np.r_[:40, :20], "x": X[:, 0]})
    with pytest.warns(UserWarning, match="'Unnamed: 0' is left out"):
        assert fit(frame, y).model_.encoding.width == 1


@pytest.mark.filterwarnings("ignore:.*counts the rows")
def test_real_features_are_not_taken_for_ids():
    X, y = sorted_by_class()
    counting = "year", "t", "step", "time_id", "frameID", "heat_index", "timestep_id", "NO", "x0"
    frame = pd.DataFrame(dict.fromkeys(counting, np.arange(60)))
    frame = frame.assign(index=np.arange(60) / 7, shop_id=np.arange(60) % 15, idx=np.r_[1960:2020])
    frame["lipid"] = frame["paid"] = np.sort(np.random.default_rng(0).integers(900, size=60))
    for table in frame, np.c_[np.arange(60), X], pd.DataFrame(np.c_[np.arange(60), X]):
        assert {type(column) for column in fit(table, y).model_.encoding.columns} == {Numeric}


@pytest.mark.parametrize(
    "y",
    [
        pd.cut(pd.Series([0, 1, 8, 9]), 2),
        pd.Series(pd.to_datetime(["2024-01-01"] * 2 + ["2024-02-01"] * 2).as_unit("ns")),
        pd.Series([dt.date(2024, 1, 1)] * 2 + [dt.date(2024, 2, 1)] * 2),
        pd.Series([(1, "a")] * 2 + [(2, "b")] * 2),
        np.repeat(list(enum.Enum("Risk", "LOW HIGH")), 2),
    ],
)
def test_labels_of_any_type_are_returned_as_given_and_saved_as_text(y, tmp_path):
    X = [[0], [1], [8], [9]]
    model = fit(X, y).model_
    assert (model.predict(X) == np.asarray(y)).all()
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict(X).tolist() == list(map(str, np.asarray(y)))


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        lambda c: pd.DataFrame(c, dtype="category"),
        lambda c: pd.DataFrame(c, dtype="string[python]"),
        lambda c: pd.concat([pd.DataFrame(c)[:7], pd.DataFrame(c)[7:]]),
        lambda c: pd.DataFrame(c).astype(pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        pa.table,
        pl.DataFrame,
        pl.LazyFrame,
        lambda c: pl.DataFrame(c).cast(pl.Categorical),
        lambda c: pl.DataFrame(c).cast(pl.Enum([*"zdcba", ""])),
    ],
)
def test_columns_that_are_coded_together_keep_their_own_levels(form, monkeypatch):
    monkeypatch.setattr(frames, "JOINED_CELLS", 100)
    rng = np.random.default_rng(0)
    levels = {"^p$": "ab", "*": "cba", "r": "d", "s": "bd", "t": "ac"}
    columns = {name: rng.choice([*"abcd", "", None], 40).tolist() for name in levels}
    encoding = Encoding(tuple(Categorical(n, tuple(zip(own))) for n, own in levels.items()))
    expected = [
        [own.find(cell) if cell else np.nan for cell in columns[name]]
        for name, own in levels.items()
    ]
    np.testing.assert_array_equal(encoding.raw(as_table(form(columns))).T, expected)
    backwards = as_table(form(dict(reversed(columns.items()))))
    np.testing.assert_array_equal(encoding.raw(backwards).T, expected)
    assert encoding.raw(backwards.take(slice(0))).shape == (0, 5)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([True, None]), 1),
        (pa.array([Decimal("1.25"), None]), 1.25),
        (pa.array([2**63, None], pa.uint64()), 2.0**63),
        (pa.array([dt.timedelta(minutes=1), None]), 60),
        (pa.array([dt.date(1970, 1, 2), None]), 86400),
        (pa.array([1500, None], pa.timestamp("ms")), 1.5),
        (pa.array([7 * 10**9, None], pa.timestamp("ns", "Asia/Tokyo")), 7),
    ],
)
def test_every_type_of_number_and_date_keeps_its_value_and_its_missing_values(cells, expected):
    arrow = pa.table({"x": cells, "n": [1, 2]})
    for frame in arrow, arrow.to_pandas(), arrow.to_pandas(types_mapper=pd.ArrowDtype):
        table = as_table(frame)
        raw = draft_encoding(table, np.ones(2)).raw(table)
        np.testing.assert_array_equal(raw, [[expected, 1], [np.nan, 2]])


def test_a_repeated_name_is_refused():
    frame = pd.DataFrame([[0, 1, 2], [3, 4, 5]], columns=[*"aab"])
    with pytest.raises(ValueError, match="same name"):
        fit(frame, [0, 1])
    with pytest.raises(ValueError, match="Two columns have the name 'a'"):
        fit(frame.iloc[:, 1:], [0, 1]).model_.predict(frame)


@pytest.mark.parametrize("stride", [1, 7])
def test_a_kept_counter_is_named_if_the_classes_lie_along_it(stride):
    rng, y = np.random.default_rng(0), np.arange(300) // 100
    measured = np.sort(rng.integers(10**5, size=300))
    X = np.c_[5000 + stride * np.arange(300), rng.permutation(300), measured].astype(float)
    with pytest.warns(UserWarning, match="'a' counts the rows.* in 3 runs") as said:
        LinearClassifier().fit(pd.DataFrame(X, columns=["a", "b", "c"]), y)
    assert len(said) == 1
