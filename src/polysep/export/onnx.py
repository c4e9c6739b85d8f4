"""The model as an ONNX graph of core operators, in float64.

Between the inputs and the outputs every tensor here holds the rows on its last axis.
"""

from typing import Any

import numpy as np

from polysep.export.onnx_graph import Graph
from polysep.export.onnx_lookups import face_sums, level_codes
from polysep.export.plan import Plan, unused
from polysep.export.sums import distinct
from polysep.model import Model, Numeric
from polysep.model.arrays import Floats, Indices
from polysep.model.kernels import LARGEST, LEVEL, MISSING

OPSET, IR_VERSION = 19, 9  # the first in which Equal compares strings
SPARSE_BELOW = 0.5  # of weights nonzero; each then takes 12 bytes with its position, and not 8
MAX_BYTES = 2**31 - 2**20  # a protobuf message's limit, less room for the nodes
OUTPUTS = ("label", "probabilities", "scores")


def to_onnx(model: Model, *, scores: bool = False) -> bytes:
    """A serialised ONNX model with the outputs `label`, `probabilities` and, if asked, `scores`.

    Its input is `X` (rows, columns) if no column is categorical, and one vector per column if so.
    """
    plan, graph = Plan.of(model), Graph({*model.encoding.names, *OUTPUTS})
    read = _matrix if model.encoding.all_numeric else _columns
    raw, places, inputs = read(graph, plan)
    features = _features(
        graph, plan, graph("Gather", raw, [places[f.column] for f in plan.features])
    )
    # A row that the model would refuse gets NaN scores, and a label that is no class.
    checked = features
    if curved := [places[lookup.column] for lookup in plan.lookups if lookup.is_curve]:
        checked = graph("Concat", features, graph.filled(graph("Gather", raw, curved)), axis=0)
    refused = graph("Greater", graph("ReduceMax", graph("Abs", checked), [0], keepdims=0), LARGEST)
    cells = {lookup.column: graph("Gather", raw, places[lookup.column]) for lookup in plan.lookups}
    added = [face_sums(graph, sums, cells) for sums in plan.sums]
    standings = _scores(graph, plan, _surface_scores(graph, plan, features, added))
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


def _matrix(graph: Graph, plan: Plan) -> tuple[str, dict[int, int], list[Any]]:
    """The raw cells, (columns, rows); each column's place among them; and the graph's inputs."""
    names = plan.model.encoding.names
    port = graph.port(
        "X", float, len(names), note=f"Columns: {list(names)}. NaN is a missing value."
    )
    return graph("Transpose", "X"), {index: index for index in plan.columns}, [port]


def _columns(graph: Graph, plan: Plan) -> tuple[str, dict[int, int], list[Any]]:
    """As `_matrix`, from one input per column."""
    ports, cells = [], {}
    for index, column in plan.model.encoding.used.items():
        name = column.name
        if name in ("", *OUTPUTS):
            name = unused(f"{name}_", graph.taken)
        graph.taken.add(name)
        if isinstance(column, Numeric):
            note = "UTC Unix seconds. " * column.date + "NaN is a missing value."
            ports.append(graph.port(name, float, note=note))
            cells[index] = graph("Unsqueeze", name, [0])
        else:
            missing = unused("", {text for level in column.levels for text in level})
            ports.append(graph.port(name, object, note=f"{missing!r} is a missing value."))
            cells[index] = level_codes(graph, column, name, missing)
    places = {index: place for place, index in enumerate(cells)}
    return graph("Concat", *cells.values(), axis=0), places, ports


def _features(graph: Graph, plan: Plan, raw: str) -> str:
    _, kinds, centres, scales, *_ = np.array(plan.features, float).T[:, :, None]
    missing = graph("IsNaN", raw)
    features = graph("Where", missing, 0.0, graph("Div", graph("Sub", raw, centres), scales))
    if (kinds == MISSING).any():
        features = graph("Where", kinds == MISSING, graph.double(missing), features)
    if (kinds == LEVEL).any():
        matches = graph.double(graph("Equal", raw, centres))
        features = graph("Where", kinds == LEVEL, matches, features)
    return features


def _surface_scores(graph: Graph, plan: Plan, terms: str, added: list[str]) -> str:
    surfaces = plan.surfaces
    if len(surfaces.products):
        factors = (graph("Gather", terms, side) for side in surfaces.products.T)
        terms = graph("Concat", terms, graph("Mul", *factors), axis=0)
    # A matrix product may round two equal faces differently, so each is worked out once.
    planes = np.column_stack([surfaces.weights, surfaces.offsets])
    kept, places = distinct(planes)
    planes = planes[kept]
    values = graph("Add", graph("MatMul", _weights(graph, planes[:, :-1]), terms), planes[:, -1:])
    if added:
        values, places = graph("Gather", values, places), np.arange(len(places))
    for sums in added:
        values = graph("Add", values, sums)
    lowest, places = _reduce_runs(graph, "ReduceMin", values, places, surfaces.face_starts)
    highest, places = _reduce_runs(graph, "ReduceMax", lowest, places, surfaces.polyhedron_starts)
    return graph("Gather", highest, places)


def _weights(graph: Graph, weights: Floats) -> Floats | str:
    """The matrix, or if most of it is zero, nodes that a runtime folds into it on loading."""
    positions = np.flatnonzero(weights)
    if not 0 < len(positions) < SPARSE_BELOW * weights.size:
        return weights
    zeros = graph("Expand", 0.0, [weights.size])
    filled = graph("ScatterElements", zeros, positions.astype(np.int32), weights.flat[positions])
    return graph("Reshape", filled, weights.shape)


def _reduce_runs(
    graph: Graph, operator: str, values: str, places: Indices, starts: Indices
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


def _scores(graph: Graph, plan: Plan, surface_scores: str) -> str:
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
