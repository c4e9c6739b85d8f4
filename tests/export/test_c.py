"""What only the C export promises."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from polysep import export
from polysep.model import Encoding, Model, Sign, Surfaces
from tests.export.cases import (
    MIXED,
    frame_for,
    large_model,
    many_levels,
    number,
    plain_frame,
    sharing,
    thinned,
    with_weights,
)
from tests.export.targets import CC, STRICT, run_c
from tests.models import RULES, curved_encoding, random_model

CALLER = """
#include <stdio.h>
int first_predict(const double *x);
int model_2nd_try_predict(const double *x);
int main(void) {
    const double x[] = {0.5, -1, 2};
    printf("%d %d", first_predict(x), model_2nd_try_predict(x));
    return 0;
}
"""


def object_bytes(folder, source):
    (folder / "model.c").write_text(source)
    subprocess.run([*CC, "-Os", "-c", "model.c"], cwd=folder, check=True)
    return (folder / "model.o").stat().st_size


def test_two_models_link_into_one_program_without_libm(tmp_path):
    rng = np.random.default_rng(0)
    models = {"first": random_model("highest", rng), "2nd try": random_model("vote", rng)}
    for name, model in models.items():
        (tmp_path / f"{name}.c").write_text(export.to_c(model, name))
    (tmp_path / "main.c").write_text(CALLER)
    subprocess.run([*CC, *tmp_path.glob("*.c"), "-o", tmp_path / "main"], check=True)
    expected = [str(model.predict([[0.5, -1, 2]])[0]) for model in models.values()]
    assert subprocess.check_output(tmp_path / "main", text=True).split() == expected


def test_several_models_can_be_included_in_one_cpp_file(tmp_path):
    rng = np.random.default_rng(0)
    sources = [
        export.to_c(random_model("vote", rng, MIXED, quadric=True), "да", proba=True),
        export.to_c(random_model("sign", rng), "ну", float32=True, proba=True),
    ]
    (tmp_path / "sketch.cpp").write_text("".join(sources))
    subprocess.run(["c++", *STRICT, "-c", "sketch.cpp"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "-g", "sketch.o"], cwd=tmp_path, text=True).split()
    assert {"u434u430_predict", "u43du443_classes"} <= set(symbols)


def test_the_header_shows_the_call_and_the_columns():
    header = export.to_c(random_model("sign", np.random.default_rng(0), MIXED)).split("*/")[0]
    assert "int model_predict(const double *x, const char *const *text);" in header
    assert 'x[1]: "id", not read\n *     text[2]: "answer"\n *     x[3]: "when", in UTC' in header


@pytest.mark.parametrize("quadric", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_float32_changes_are_those_of_the_compiled_code(tmp_path, rule, quadric):
    rng = np.random.default_rng(2)
    model, rows = random_model(rule, rng, quadric=quadric), 3 * rng.normal(size=(2, 600, 3))
    near, far = rows[:, model.predict(rows[0]) != model.predict(rows[1])]
    for _ in range(28):  # bisect to within float32's round-off of the boundary
        middle = (near + far) / 2
        same = (model.predict(middle) == model.predict(near))[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    frame = plain_frame([*near, [1e20, 0, 0], *rows[0]])
    changed = run_c(tmp_path, model, frame, float32=True).labels != model.predict(frame)
    assert changed[: len(near)].any()
    assert not changed[-600:].any()
    assert export.float32_changes(model, frame).tolist() == changed.tolist()


@pytest.mark.parametrize("rule", RULES)
def test_float32_changes_are_exact_with_curves_and_a_large_category(tmp_path, rule):
    rng = np.random.default_rng(2)
    encoding = Encoding((*curved_encoding(rng).columns, many_levels("town", 3000)))
    model, frame = sharing(random_model(rule, rng, encoding), [0]), frame_for(encoding, rng, 3000)
    near, far = np.full((2, len(frame)), [[-8.0], [8.0]])
    first = model.predict(frame.assign(flat=near))
    for _ in range(28):  # bisect to within float32's round-off of the boundary
        middle = (near + far) / 2
        same = model.predict(frame.assign(flat=middle)) == first
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    frame = frame.assign(flat=near)
    frame.loc[0, "many"] = 1e50  # too large for a float, but a curve clips it first
    changed = run_c(tmp_path, model, frame, float32=True).labels != model.predict(frame)
    assert 0 < changed.mean() < 0.5
    assert export.float32_changes(model, frame).tolist() == changed.tolist()


def test_the_stack_does_not_grow_with_levels_or_segments(tmp_path):
    rng = np.random.default_rng(0)
    encoding = Encoding((*curved_encoding(rng).columns, many_levels("town", 3000)))
    (tmp_path / "model.cpp").write_text(export.to_c(random_model("sign", rng, encoding)))
    command = ["c++", *STRICT, "-Wframe-larger-than=512", "-c", "model.cpp"]
    subprocess.run(command, cwd=tmp_path, check=True)


def test_float32_tells_apart_two_unix_times_a_second_apart(tmp_path):
    encoding = Encoding((number("x0", 1.7e9, 60.0, date=True),))
    model = Model(encoding, Surfaces.flat(np.ones((1, 1)), np.zeros(1)), Sign(1), np.arange(2))
    assert run_c(tmp_path, model, plain_frame([[1.7e9], [1.7e9 + 1]]), True).labels == [0, 1]


def test_size_follows_the_nonzero_weights(tmp_path):
    rng = np.random.default_rng(0)
    model = thinned(large_model(rng, 10, 5, 4, 1000), rng, 0.01)
    nonzero = np.count_nonzero(model.surfaces.weights)
    per_column, per_weight, code = 24, 4 + 2, 6000
    size = object_bytes(tmp_path, export.to_c(model, float32=True))
    assert size < 1000 * per_column + nonzero * per_weight + code
    assert len(export.to_onnx(model)) < model.surfaces.weights.nbytes / 20


def test_what_c_cannot_hold_is_refused():
    model = random_model("sign", np.random.default_rng(0))
    with pytest.raises(ValueError, match="NUL"):
        export.to_c(replace(model, classes=np.array(["a\0b", "a\0c"])))
    with pytest.raises(ValueError, match="too large for float32"):
        export.to_c(with_weights(model, 1e40 * model.surfaces.weights), float32=True)
