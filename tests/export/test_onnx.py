"""What only the ONNX export promises."""

import sys

import numpy as np
import onnx
import pytest

from polysep import export
from polysep.model import Encoding
from tests.export.cases import MIXED, frame_for, many_levels
from tests.export.targets import onnx_session, run_onnx
from tests.models import curved_encoding, random_model


def ports(entries):
    return [(entry.name, entry.type, entry.shape) for entry in entries]


@pytest.mark.parametrize("n_rows", [0, 1, 5])
@pytest.mark.parametrize("rule", ["vote", "sign"])
def test_numeric_columns_are_one_matrix(rule, n_rows):
    rng = np.random.default_rng(0)
    model, X = random_model(rule, rng), rng.normal(size=(n_rows, 3))
    session = onnx_session(export.to_onnx(model))
    assert ports(session.get_inputs()) == [("X", "tensor(double)", ["rows", 3])]
    assert [output.name for output in session.get_outputs()] == ["label", "probabilities"]
    labels, probabilities = session.run(None, {"X": X})
    assert labels.tolist() == model.predict(X).tolist()
    assert probabilities.shape == (n_rows, len(model.classes))


def test_other_tables_have_an_input_per_used_column_and_only_core_operators():
    content = export.to_onnx(random_model("vote", np.random.default_rng(0), MIXED))
    kinds = {"age": "double", "answer": "string", "when": "double"}
    kinds |= {"colour": "string", "count": "double"}
    expected = [(name, f"tensor({kind})", ["rows"]) for name, kind in kinds.items()]
    assert ports(onnx_session(content).get_inputs()) == expected
    proto = onnx.load_from_string(content)
    assert [(entry.domain, entry.version) for entry in proto.opset_import] == [("", 19)]
    assert {node.domain for node in proto.graph.node} == {""}


@pytest.mark.parametrize("n_rows", [0, 1])
def test_lookups_take_any_number_of_rows_and_only_core_operators(n_rows):
    rng = np.random.default_rng(0)
    encoding = Encoding((*curved_encoding(rng).columns, many_levels("town", 3000)))
    model, frame = random_model("highest", rng, encoding), frame_for(encoding, rng, 9).dropna()
    assert run_onnx(model, frame[:n_rows]).labels == model.predict(frame)[:n_rows].tolist()
    assert {node.domain for node in onnx.load_from_string(export.to_onnx(model)).graph.node} == {""}


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ValueError, match="the onnx extra: pip install onnx"):
        export.to_onnx(random_model("sign", np.random.default_rng(0)))
