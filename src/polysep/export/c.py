"""The model as one file of C99: constant tables, and the loops of `c_code` over them."""

import re
from collections.abc import Iterable
from string import Template
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polysep.export import c_code
from polysep.export import float32 as narrow
from polysep.export.plan import Plan, nonzero, without_nul
from polysep.model import Categorical, Column, Ignored, Model, Sign
from polysep.model.kernels import LARGEST, LEVEL, NUMBER

LINE = 100


def to_c(model: Model, name: str = "model", *, float32: bool = False, proba: bool = False) -> str:
    """C source that defines `name_predict`, `name_scores` and `name_classes`.

    `float32` halves the weights' size. `proba` adds `name_probabilities`, which needs libm.
    """
    plan, prefix = Plan.of(model), _prefix(name)
    tables = _encoding_rows(plan) | _lookup_rows(plan)
    steps = {step: tables[step] for step in c_code.STEPS if tables[step]}
    arrays = _surface_arrays(plan, float32) | _sum_arrays(plan, float32)
    words = _words(plan, prefix, float32)
    words |= _head_words(plan, prefix, words, proba)
    face_sum = c_code.SPARSE_SUM if "weight_terms" in arrays else c_code.DENSE_SUM

    def fill(code: str, **more: str) -> str:
        return Template(code.replace("@", prefix)).substitute(words | more)

    loops = "".join(
        f"    for (i = 0; i < {len(rows)}; i++) {{\n{fill(c_code.STEPS[step][1])}    }}\n"
        for step, rows in steps.items()
    )
    labels = (_string(str(label)) for label in plan.labels)
    parts = [
        fill(c_code.HEAD) + ("" if float32 else "\n" + c_code.NEEDS_DOUBLE),
        _table(f"const char *const {prefix}classes", labels),
        *(
            _table(f"static const struct {{ {fill(c_code.STEPS[step][0])} }} {prefix}{step}", rows)
            for step, rows in steps.items()
        ),
        *(
            _table(f"static const struct {prefix}{kind} {{ {fields} }} {prefix}{kind}s", rows)
            for kind, fields in c_code.SEARCHED.items()
            if (rows := tables[kind])
        ),
        *(_array(prefix + name, values) for name, values in arrays.items()),
        fill(c_code.ENCODE, steps=loops),
        fill(c_code.SURFACE_SCORE, sum=fill(face_sum)),
        fill(c_code.VOTE if plan.ballots else c_code.HIGHEST),
        fill(c_code.ENTRIES),
        *([fill(c_code.PROBABILITIES)] if proba else []),
    ]
    return "\n".join(parts)


def _prefix(name: str) -> str:
    """The start of a C name. Letters of other scripts become their codes, to stay distinct."""
    spelt = "".join(letter if letter.isascii() else f"u{ord(letter):x}" for letter in name)
    word = re.sub(r"\W", "_", spelt)
    return f"{word}_" if word[:1].isalpha() else f"model_{word}_"


def _encoding_rows(plan: Plan) -> dict[str, list[str]]:
    """The rows of the table that each of `c_code.STEPS` loops over."""
    rows: dict[str, list[str]] = {step: [] for step in c_code.STEPS}
    for term, feature in enumerate(plan.features):
        place = f"{feature.column}, {term}"
        if feature.kind == NUMBER:
            rows["numbers"].append(f"{{{feature.centre}, {feature.scale}, {place}}}")
        elif feature.kind == LEVEL:
            rows["levels"] += [f"{{{_string(text)}, {place}}}" for text in plan.spellings(feature)]
        elif isinstance(column := plan.model.encoding.columns[feature.column], Categorical):
            rows["text_missing"].append(f"{{{place}, {column.empty_is_missing:d}}}")
        else:
            rows["number_missing"].append(f"{{{place}}}")
    for term, (left, right) in enumerate(plan.surfaces.products, len(plan.features)):
        rows["products"].append(f"{{{left}, {right}, {term}}}")
    return rows


def _lookup_rows(plan: Plan) -> dict[str, list[str]]:
    """A row for each column that is looked up, and the rows of the tables that it searches."""
    rows: dict[str, list[str]] = {name: [] for name in ("curves", "categories", *c_code.SEARCHED)}
    n_points = 0
    for sums, term in zip(plan.sums, _sum_starts(plan), strict=False):
        for lookup in sums.lookups:
            if lookup.is_curve:
                step, searched = rows["curves"], rows["segment"]
                run = [_braced(*segment) for segment in lookup.segments.T[1:].tolist()]
            else:
                step, searched = rows["categories"], rows["spelling"]
                entries = sorted(plan.entries(lookup.features).items())  # as strcmp sorts UTF-8
                run = [_braced(_string(text), entry - 1) for text, entry in entries]
            step.append(_braced(lookup.column, len(searched), len(run), n_points, term, sums.size))
            searched += run
            n_points += lookup.points[1:].size + lookup.slopes[1:].size
    return rows


def _sum_starts(plan: Plan) -> list[int]:
    """Where each of `plan.sums` starts in the array of terms, and where that array ends."""
    return np.cumsum([plan.surfaces.weights.shape[1], *(sums.size for sums in plan.sums)]).tolist()


def _sum_arrays(plan: Plan, float32: bool) -> dict[str, NDArray[Any]]:
    """Every lookup's points, with a segment's slopes after its own; and each face's sums."""
    if not plan.sums:
        return {}
    tables = (np.hstack([p.points, p.slopes]) if p.is_curve else p.points for p in plan.lookups)
    points = np.concatenate([table[1:].ravel() for table in tables])
    arrays = {"points": narrow.narrowed(points) if float32 else points}
    for index, (sums, term) in enumerate(zip(plan.sums, _sum_starts(plan), strict=False)):
        arrays[f"sum_terms{index}"] = _packed(term + sums.of_face)
    return arrays


def _surface_arrays(plan: Plan, float32: bool) -> dict[str, NDArray[Any]]:
    """The surfaces, with every weight or only the nonzero ones, whichever takes fewer bytes."""
    surfaces = plan.surfaces
    weights, offsets = surfaces.weights, surfaces.offsets
    if float32:
        weights, offsets = narrow.narrowed(weights), narrow.narrowed(offsets)
    values, terms, ends = nonzero(weights)
    sparse = {"weights": values, "weight_terms": _packed(terms), "weight_starts": _packed(ends)}
    smaller = len(terms) and sum(part.nbytes for part in sparse.values()) < weights.nbytes
    return {
        "polyhedron_starts": _packed(surfaces.polyhedron_starts),
        "face_starts": _packed(surfaces.face_starts),
        "offsets": offsets,
        **(sparse if smaller else {"weights": weights.ravel()}),
    }


def _words(plan: Plan, prefix: str, float32: bool) -> dict[str, str]:
    """What the functions of `c_code` leave open."""
    model, n_terms = plan.model, plan.surfaces.weights.shape[1]
    numeric, n_columns = model.encoding.all_numeric, len(model.encoding.columns)
    score = f"{prefix}surface_score(terms, (size_t)label, bar)"
    if isinstance(model.rule, Sign):
        score = f"label == {model.rule.inside:d} ? {prefix}surface_score(terms, 0, bar) : 0"
    return {
        "real": "float" if float32 else "double",
        "infinity": "FLT_MAX" if float32 else "DBL_MAX",
        "exp": "expf" if float32 else "exp",
        "largest": f"{narrow.LARGEST if float32 else LARGEST:g}",
        "largest_cell": f"{LARGEST:g}",
        "face_sums": "".join(
            f" + terms[{prefix}sum_terms{index}[face]]" for index in range(len(plan.sums))
        ),
        "n_places": str(_sum_starts(plan)[-1]) if plan.sums else f"{prefix}n_terms",
        "index": f"{np.min_scalar_type(max(n_terms, n_columns))}_t",
        "parameters": "const double *x" + ("" if numeric else ", const char *const *text"),
        "arguments": "x" if numeric else "x, text",
        "unused": "(void)x;" if numeric else "(void)x, (void)text;",
        "score": score,
        "temperature": str(model.temperature),
        "n_terms": str(n_terms),
        "n_columns": str(n_columns),
        "n_classes": str(len(plan.labels)),
    }


def _head_words(plan: Plan, prefix: str, words: dict[str, str], proba: bool) -> dict[str, str]:
    """What the opening comment and the declarations leave open."""
    encoding = plan.model.encoding
    signature = f"int {prefix}predict({words['parameters']})"
    fillers = [
        f"int {prefix}{entry}({words['parameters']}, {words['real']} *out);"
        for entry in (["scores", "probabilities"] if proba else ["scores"])
    ]
    headers = ["float", "stddef", "stdint"]
    headers += ["math"] * proba + ["string"] * (not encoding.all_numeric)
    classes = (f"{i}: {_string(str(c), comment=True)}" for i, c in enumerate(plan.labels))
    columns = (_column_note(*entry) for entry in enumerate(encoding.columns))
    return {
        "summary": f"{len(plan.labels)} classes, {plan.model.n_planes} faces",
        "signature": signature,
        "prototypes": "\n".join([f"{signature};", *fillers]),
        "proba_note": f"\n * {prefix}probabilities does so with its probability." * proba,
        "curve_note": f"\n * A column with a curve has the limit {LARGEST:g}, whatever its scale."
        * bool(encoding.curved),
        "includes": "\n".join(f"#include <{header}.h>" for header in sorted(headers)),
        "missing": "NaN" if encoding.all_numeric else "NaN in x, and NULL in text, which is UTF-8",
        "columns": "\n".join(f" *     {line}" for line in columns),
        "classes": "\n".join(f" *     {line}" for line in classes),
    }


def _column_note(index: int, column: Column) -> str:
    name = _string(column.name, comment=True)
    if isinstance(column, Categorical):
        return f"text[{index}]: {name}"
    if isinstance(column, Ignored):
        return f"x[{index}]: {name}, not read"
    return f"x[{index}]: {name}" + ", in UTC Unix seconds" * column.date


def _string(text: str, comment: bool = False) -> str:
    """A string literal. In a comment, other scripts stay legible and no `*` is left to end it."""
    special = '"\\?*' if comment else '"\\?'  # two question marks could start a trigraph

    def spelt(letter: str) -> str:
        plain = letter.isprintable() and (comment or letter.isascii()) and letter not in special
        return letter if plain else "".join(f"\\{byte:03o}" for byte in letter.encode())

    return '"' + "".join(map(spelt, text if comment else without_nul(text))) + '"'


def _braced(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


def _packed(indices: NDArray[Any]) -> NDArray[Any]:
    return indices.astype(np.min_scalar_type(indices.max(initial=0)))


def _array(name: str, values: NDArray[Any]) -> str:
    """NumPy prints the fewest digits that read back as the same number of that type."""
    kind = {"float32": "float", "float64": "double"}.get(str(values.dtype), f"{values.dtype}_t")
    suffix = "f" * (kind == "float")
    texts = [f"{value!s}{suffix}" for value in (values if suffix else values.tolist())]
    count = (LINE - 3) // (max(map(len, texts)) + 2)
    lines = (", ".join(texts[first : first + count]) + "," for first in range(0, len(texts), count))
    return f"static const {kind} {name}[] = {{\n    " + "\n    ".join(lines) + "\n};\n"


def _table(declaration: str, rows: Iterable[str]) -> str:
    return f"{declaration}[] = {{\n" + "".join(f"    {row},\n" for row in rows) + "};\n"
