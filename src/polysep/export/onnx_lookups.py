"""The nodes that find a category's code, and that look up curves and large categories."""

import numpy as np

from polysep.export.onnx_graph import Graph
from polysep.export.sums import FEW_LEVELS, Lookup, Sums
from polysep.model import Categorical

BASE = 256  # of the digits in which a category's code is found; a digit takes this many floats


def level_codes(graph: Graph, column: Categorical, cells: str, missing: str) -> str:
    """Text in raw form, (1, rows): the level's code, -1 if it has none, and NaN if missing."""
    codes = {text: code for code, level in enumerate(column.levels) for text in level}
    if len(codes) > FEW_LEVELS:
        return graph("Unsqueeze", _hashed(graph, codes, cells, missing), [0])
    matches = graph("Equal", cells, np.array([missing, *codes], object)[:, None])
    found = graph("Where", matches, np.array([-1.0, *codes.values()])[:, None], -1.0)
    is_missing = graph("Gather", matches, [0])
    return graph("Where", is_missing, np.nan, graph("ReduceMax", found, [0]))


def _hashed(graph: Graph, codes: dict[str, int], cells: str, missing: str) -> str:
    """Each cell's code, without comparing it with every spelling.

    TfIdfVectorizer is the one core operator that finds text in a hash table. It answers with a
    one-hot row, so it is asked for one digit at a time, which keeps that row short.
    """
    meanings = np.array([-1, np.nan, *range(max(codes.values()) + 1)])
    texts = {missing: 1} | {text: code + 2 for text, code in codes.items()}  # places in `meanings`
    # The operator fails on no rows, so it gets one more, which is dropped at the end.
    padded = graph("Concat", cells, np.array([missing], object), axis=0)
    words, parts, unit = graph("Unsqueeze", padded, [1]), [], 1
    while unit < len(meanings):
        digits = [at // unit % BASE for at in texts.values()]
        one_hot = graph(
            "TfIdfVectorizer",
            words,
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=digits,
            pool_strings=list(texts),
        )
        parts.append(graph("MatMul", one_hot, unit * np.arange(max(digits) + 1, dtype=np.float32)))
        unit *= BASE
    found = graph("Slice", graph("Sum", *parts), [0], [-1])
    return graph("Gather", meanings, graph.whole(found))


def face_sums(graph: Graph, sums: Sums, cells: dict[int, str]) -> str:
    """What `sums` adds to each face, (faces, rows)."""
    total, *others = (_points(graph, lookup, cells[lookup.column]) for lookup in sums.lookups)
    for points in others:  # one at a time, so that the runtime need not hold them all
        total = graph("Add", total, points)
    return graph("Gather", graph("Transpose", total), sums.of_face)


def _points(graph: Graph, lookup: Lookup, cells: str) -> str:
    """One column's part of the sums, (rows, sums)."""
    if not lookup.is_curve:
        codes = [int(level.centre) for level in lookup.features]
        by_code = np.zeros(codes[-1] + 2, np.int32)  # the last is for -1, and for any later code
        by_code[codes] = np.arange(len(codes)) + 1
        code = graph("Min", graph.filled(cells, -1.0), codes[-1] + 1.0)
        return graph("Gather", lookup.points, graph("Gather", by_code, graph.whole(code)))
    reached = graph.double(graph("GreaterOrEqual", cells, lookup.bounds[:, None]))
    entries = graph.whole(graph("ReduceSum", reached, [0], keepdims=0))
    centre, scale, low, high = (graph("Gather", field, entries) for field in lookup.segments)
    clipped = graph("Min", graph("Max", graph.filled(cells), low), high)
    values = graph("Unsqueeze", graph("Div", graph("Sub", clipped, centre), scale), [1])
    rises = graph("Mul", graph("Gather", lookup.slopes, entries), values)
    return graph("Add", graph("Gather", lookup.points, entries), rises)
