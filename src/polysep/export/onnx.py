"""The model as an ONNX graph of core operators, in float64.

Between the inputs and the outputs every tensor holds the rows on its last axis.
"""

from typing import Any

import numpy as np

from polysep.export.plan import Plan, unused
from polysep.model import Categorical, Model, Numeric
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LARGEST, LEVEL, MISSING

OPSET, IR_VERSION = 19, 9  # the first in which Equal compares strings
SPARSE_BELOW = 0.5  # of weights nonzero; each then takes 12 bytes with its position, and not 8
MAX_BYTES = 2**31 - 2**20  # a protobuf message's limit, less room for the nodes
OUTPUTS = ("label", "probabilities", "scores")


class _Graph:
    """Collects nodes. An operand is the name of a tensor, or a constant as an array or a number."""

    def __init__(self, taken: set[str]) -> None:
        try:
            import onnx
        except ModuleNotFoundError:
            raise ValueError("ONNX export needs the onnx extra: pip install onnx.") from None
        self.onnx, self.helper, self.taken = onnx, onnx.helper, taken
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        inputs = [o if isinstance(o, str) else self._constant(o) for o in operands]
        name = name or unused(f"{operator}{len(self.nodes)}", self.taken)
        self.nodes.append(self.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        name = unused(f"constant{len(self.constants)}", self.taken)
        self.constants.append(self.onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def double(self, tensor: str) -> str:
        return self("Cast", tensor, to=self.onnx.TensorProto.DOUBLE)

    def port(self, name: str, dtype: Any, *shape: int, note: str = "") -> Any:
        kind = self.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.helper.make_tensor_value_info(name, kind, ["rows", *shape], note)


def to_onnx(model: Model, *, scores: bool = False) -> bytes:
    """A serialised ONNX model with the outputs `label`, `probabilities` and, if asked, `scores`.

    Its input is `X` (rows, columns) if no column is categorical, and one vector per column if so.
    """
    plan, graph = Plan.of(model), _Graph({*model.encoding.names, *OUTPUTS})
    raw, inputs = _matrix(graph, plan) if model.encoding.all_numeric else _columns(graph, plan)
    features = _features(graph, plan, raw)
    # A row that the model would refuse gets NaN scores, and a label that is no class.
    refused = graph("Greater", graph("ReduceMax", graph("Abs", features), [0], keepdims=0), LARGEST)
    standings = _scores(graph, plan, _surface_scores(graph, plan, features))
    by_row = graph("Transpose", graph("Where", refused, np.nan, standings), name="scores")
    labels, winner = _labels(plan), graph("ArgMax", by_row, axis=1, keepdims=0)
    graph("Gather", labels, graph("Where", refused, len(plan.labels), winner), name="label")
    lag = graph("Sub", by_row, graph("ReduceMax", by_row, [1]))
    graph("Softmax", graph("Div", lag, float(model.temperature)), name="probabilities")
    outputs = [graph.port("label", labels.dtype)]
    outputs += [graph.port(name, float, len(plan.labels)) for name in OUTPUTS[1 : 2 + scores]]
    if sum(len(constant.raw_data) for constant in graph.constants) > MAX_BYTES:
        raise ValueError("The model is past ONNX's limit of 2 GB: fit it with lower max_planes.")
    return graph.helper.make_model(
        graph.helper.make_graph(graph.nodes, "polysep", inputs, outputs, graph.constants),
        producer_name="polysep",
        ir_version=IR_VERSION,
        opset_imports=[graph.helper.make_opsetid("", OPSET)],
    ).SerializeToString()


def _labels(plan: Plan) -> Any:
    """The classes, then a value that is none of them. Booleans leave none, so the runtime fails."""
    labels: list[Any] = plan.labels
    if isinstance(labels[0], str):
        return np.array([*labels, unused("", labels)], object)
    if isinstance(labels[0], bool):
        return np.array(labels)
    return np.array([*labels, np.nan if isinstance(labels[0], float) else min(*labels, 0) - 1])


def _matrix(graph: _Graph, plan: Plan) -> tuple[str, list[Any]]:
    """The raw cell of each feature, (features, rows), and the graph's inputs."""
    names = plan.model.encoding.names
    port = graph.port(
        "X", float, len(names), note=f"Columns: {list(names)}. NaN is a missing value."
    )
    return graph("Gather", graph("Transpose", "X"), [f.column for f in plan.features]), [port]


def _columns(graph: _Graph, plan: Plan) -> tuple[str, list[Any]]:
    """As `_matrix`, from one input per column."""
    ports, cells = [], {}
    for index, column in plan.model.encoding.used.items():
        name = column.name
        if name in ("", *OUTPUTS):
            name = unused(f"{name}_", graph.taken)
        graph.taken.add(name)
        cells[index] = graph("Unsqueeze", name, [0])
        if isinstance(column, Numeric):
            note = "UTC Unix seconds. " * column.date + "NaN is a missing value."
            ports.append(graph.port(name, float, note=note))
        else:
            missing = unused("", {text for level in column.levels for text in level})
            ports.append(graph.port(name, object, note=f"{missing!r} is a missing value."))
            cells[index] = _codes(graph, column, cells[index], missing)
    sources = np.searchsorted(list(cells), [feature.column for feature in plan.features])
    return graph("Gather", graph("Concat", *cells.values(), axis=0), sources), ports


def _codes(graph: _Graph, column: Categorical, cells: str, missing: str) -> str:
    """Text in raw form: the level's code, -1 if it has none, and NaN for a missing value."""
    codes = {text: float(code) for code, level in enumerate(column.levels) for text in level}
    matches = graph("Equal", cells, np.array([missing, *codes], object)[:, None])
    found = graph("Where", matches, np.array([-1.0, *codes.values()])[:, None], -1.0)
    is_missing = graph("Gather", matches, [0])
    return graph("Where", is_missing, np.nan, graph("ReduceMax", found, [0]))


def _features(graph: _Graph, plan: Plan, raw: str) -> str:
    _, kinds, centres, scales, *_ = np.array(plan.features, float).T[:, :, None]
    missing = graph("IsNaN", raw)
    features = graph("Where", missing, 0.0, graph("Div", graph("Sub", raw, centres), scales))
    if (kinds == MISSING).any():
        features = graph("Where", kinds == MISSING, graph.double(missing), features)
    if (kinds == LEVEL).any():
        matches = graph.double(graph("Equal", raw, centres))
        features = graph("Where", kinds == LEVEL, matches, features)
    return features


def _surface_scores(graph: _Graph, plan: Plan, terms: str) -> str:
    surfaces = plan.surfaces
    if len(surfaces.products):
        factors = (graph("Gather", terms, side) for side in surfaces.products.T)
        terms = graph("Concat", terms, graph("Mul", *factors), axis=0)
    # A matrix product may round two equal faces differently, so each is worked out once.
    planes = np.column_stack([surfaces.weights, surfaces.offsets])
    firsts: dict[bytes, int] = {}
    twins = [firsts.setdefault((plane + 0.0).tobytes(), at) for at, plane in enumerate(planes)]
    kept, places = np.unique(twins, return_inverse=True)
    planes = planes[kept]
    values = graph("Add", graph("MatMul", _weights(graph, planes[:, :-1]), terms), planes[:, -1:])
    lowest, places = _reduce_runs(graph, "ReduceMin", values, places, surfaces.face_starts)
    highest, places = _reduce_runs(graph, "ReduceMax", lowest, places, surfaces.polyhedron_starts)
    return graph("Gather", highest, places)


def _weights(graph: _Graph, weights: Floats) -> Floats | str:
    """The matrix, or if most of it is zero, nodes that a runtime folds into it on loading."""
    positions = np.flatnonzero(weights)
    if not 0 < len(positions) < SPARSE_BELOW * weights.size:
        return weights
    zeros = graph("Expand", 0.0, [weights.size])
    filled = graph("ScatterElements", zeros, positions.astype(np.int32), weights.flat[positions])
    return graph("Reshape", filled, weights.shape)


def _reduce_runs(
    graph: _Graph, operator: str, values: str, places: Indices, starts: Indices
) -> tuple[str, Indices]:
    """Reduce each run of `values[places]`, all runs of one length at once.

    Returns the results, and the place of each run among them.
    """
    lengths = np.diff(starts)
    if lengths.max() == 1:
        return values, places
    parts = []
    for length in np.unique(lengths):
        members = places[starts[:-1][lengths == length] + np.arange(length)[:, None]]
        parts.append(graph(operator, graph("Gather", values, members), [0], keepdims=0))
    return graph("Concat", *parts, axis=0), np.argsort(np.argsort(lengths, kind="stable"))


def _scores(graph: _Graph, plan: Plan, surface_scores: str) -> str:
    if not plan.ballots:
        padded = graph("Pad", surface_scores, [0, 0, 1, 0])  # a last row of zeros
        return graph("Gather", padded, [-1 if own is None else own for own in plan.owned])
    pairs, signs = np.array(plan.ballots).T  # (rivals, classes)
    margins, signs = graph("Gather", surface_scores, pairs), signs[:, :, None].astype(float)
    won = graph.double(graph("Xor", graph("Greater", margins, 0.0), signs < 0))
    wins = graph("ReduceSum", won, [0], keepdims=0)
    total = graph("ReduceSum", graph("Mul", margins, signs), [0], keepdims=0)
    bound = graph("Mul", graph("Add", graph("Abs", total), 1.0), 3.0)
    return graph("Add", wins, graph("Div", total, bound))
