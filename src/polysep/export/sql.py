"""The model as one SELECT, in steps: cells, features and sums, scores, the answer."""

from collections.abc import Sequence

from polysep.export import sql_sums
from polysep.export.dialects import DIALECTS, SqlDialect, identifier
from polysep.export.plan import Label, Plan, nonzero
from polysep.export.sql_text import Step, added, call, carried, double, literal, one_if
from polysep.model import Categorical, Model, Numeric
from polysep.model.encoding import Feature
from polysep.model.kernels import LARGEST, MISSING, NUMBER

LEAST_EXPONENT = -700  # PostgreSQL's exp raises an error where it would round to zero


def to_sql(
    model: Model,
    dialect: str,
    table: str,
    *,
    schema: str | None = None,
    keep: Sequence[str] = (),
    scores: bool = False,
    proba: bool = False,
) -> str:
    """A query over `table` that gives the columns in `keep`, then `prediction`.

    `dialect` is "sqlite", "duckdb" or "postgresql". `scores` and `proba` add a column per class.
    """
    if dialect not in DIALECTS:
        raise ValueError(f"{dialect!r} is not a known dialect: choose {', '.join(DIALECTS)}.")
    plan, engine = Plan.of(model), DIALECTS[dialect]
    keep = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    answers = _answers(plan, engine, scores, proba)
    _check_names(plan, engine, keep, answers)
    # SQLite takes an unknown quoted name for a string, unless it is qualified.
    first = {f"k{i}": f"source.{identifier(name)}" for i, name in enumerate(keep)}
    kept, cells = carried(*first), _cells(plan, engine)
    stem = "stage" if table.lower().startswith("step") else "step"  # not to hide the table
    clauses, joined = sql_sums.level_joins(plan, engine, cells, stem)
    lookups, face_sums = sql_sums.steps(plan, engine, _features(plan, engine))
    later = [
        *(step for step, _ in joined),
        *lookups,
        *_scores(plan, engine, face_sums),
        *_softmax(plan, engine, proba),
    ]
    steps = [first | cells, *(kept | step for step in later)]
    joins = {number: join for number, (_, join) in enumerate(joined, 2)}
    last = {
        identifier(name): value for name, value in [*zip(keep, kept, strict=True), *answers.items()]
    }
    if (widest := max(map(len, [*steps, last]))) > engine.max_columns:
        raise ValueError(
            f"The query would need {widest:,} columns, and {engine.title} allows "
            f"{engine.max_columns:,}: use the duckdb dialect, or a model with fewer features "
            "or pairs of classes."
        )
    source = ".".join(map(identifier, [table] if schema is None else [schema, table]))
    source += " AS source"
    for number, step in enumerate(steps, 1):
        source += joins.get(number, "")
        clauses.append(f"{stem}{number} AS (\n{_select(step, source)} {engine.fence}".rstrip())
        source = f"{stem}{number}"
    return "WITH " + "\n), ".join(clauses) + f"\n)\n{_select(last, source)}\n"


def _check_names(plan: Plan, engine: SqlDialect, keep: list[str], answers: Step) -> None:
    taken = set(map(engine.folded, answers))
    if clash := [name for name in keep if engine.folded(name) in taken]:
        raise ValueError(f"The query adds a column {clash[0]!r}, so it cannot keep one: rename it.")
    seen: dict[str | bytes, str] = {}
    for name in (plan.model.encoding.names[index] for index in plan.columns):
        if (other := seen.setdefault(engine.folded(name), name)) != name:
            raise ValueError(
                f"{engine.title} cannot tell the columns {other!r} and {name!r} apart: "
                "rename one and fit again."
            )


def _cells(plan: Plan, engine: SqlDialect) -> Step:
    step = {}
    for index in plan.columns:
        column, reader = plan.model.encoding.columns[index], engine.text
        if isinstance(column, Numeric):
            binary = column.whole and column.low >= 0 and column.high <= 1
            reader = engine.date if column.date else engine.flag if binary else engine.number
        elif isinstance(column, Categorical) and column.empty_is_missing:
            reader = f"NULLIF({reader}, '')"
        step[f"c{index}"] = reader.format(f"source.{identifier(column.name)}")
    return step


def _features(plan: Plan, engine: SqlDialect) -> Step:
    """No feature is NULL: LEAST and GREATEST would skip the face that met one."""

    def encoded(feature: Feature) -> str:
        cell = f"c{feature.column}"
        if feature.kind == NUMBER:
            return f"COALESCE(({cell} - {literal(feature.centre)}) / {literal(feature.scale)}, 0)"
        if feature.kind == MISSING:
            return double(one_if(f"{cell} IS NULL"))
        spellings = ", ".join(map(engine.string, plan.spellings(feature)))
        return double(one_if(f"{cell} IN ({spellings})"))

    return {f"f{index}": encoded(feature) for index, feature in enumerate(plan.features)}


def _surface_scores(plan: Plan, engine: SqlDialect, face_sums: list[list[str]]) -> Step:
    surfaces = plan.surfaces
    terms = [f"f{index}" for index in range(surfaces.width)]
    terms += [f"(f{left} * f{right})" for left, right in surfaces.products]

    weights, places, ends = (part.tolist() for part in nonzero(surfaces.weights))
    products = [
        f"{'-' * (weight < 0)}{engine.weight.format(literal(abs(weight)))} * {terms[place]}"
        for weight, place in zip(weights, places, strict=True)
    ]

    def value(face: int) -> str:
        parts = face_sums[face] + products[ends[face] : ends[face + 1]]
        offset = literal(surfaces.offsets[face])
        return added([offset, *parts]) if parts else double(offset)

    def lowest(faces: slice) -> str:
        return call(engine.least, list(map(value, range(faces.start, faces.stop))), ",\n      ")

    return {
        f"h{index}": call(engine.greatest, list(map(lowest, surfaces.polyhedra(index))), ",\n    ")
        for index in range(len(surfaces))
    }


def _scores(plan: Plan, engine: SqlDialect, face_sums: list[list[str]]) -> list[Step]:
    """The steps from features to each class's score, which is NULL if a number is out of range."""
    sizes = [f"abs(f{i})" for i, feature in enumerate(plan.features) if feature.kind == NUMBER]
    sizes += [sql_sums.LARGEST_CELL] * any(lookup.is_curve for lookup in plan.lookups)
    usable = f"{call(engine.greatest, sizes)} <= {LARGEST}" if sizes else "1 = 1"
    steps = [_surface_scores(plan, engine, face_sums) | {"usable": usable}]
    scores = [double("0") if own is None else f"h{own}" for own in plan.owned]
    if plan.ballots:
        tally = {"usable": "usable"}
        for label, ballot in enumerate(plan.ballots):
            wins = [one_if(f"h{pair} {'>' if sign > 0 else '<='} 0") for pair, sign in ballot]
            margins = [f"h{pair}" if sign > 0 else f"-h{pair}" for pair, sign in ballot]
            tally |= {f"w{label}": added(wins), f"m{label}": added(margins)}
        steps.append(tally)
        scores = [f"w{i} + m{i} / ((abs(m{i}) + 1) * 3)" for i in range(len(plan.labels))]
    guarded = {f"s{i}": f"CASE WHEN usable THEN {score} END" for i, score in enumerate(scores)}
    return [*steps, guarded]


def _softmax(plan: Plan, engine: SqlDialect, proba: bool) -> list[Step]:
    """The step that finds the best score, and those that probabilities need."""
    scores = {f"s{label}": f"s{label}" for label in range(len(plan.labels))}
    best = scores | {"best": call(engine.greatest, list(scores))}
    if not proba:
        return [best]
    odds, scores = {}, scores | {"best": "best"}
    for label in range(len(plan.labels)):
        power = f"(s{label} - best) / {literal(plan.model.temperature)}"
        odds[f"e{label}"] = f"CASE WHEN {power} < {LEAST_EXPONENT} THEN 0 ELSE exp({power}) END"
    return [best, scores | odds, scores | {e: e for e in odds} | {"total": added(list(odds))}]


def _answers(plan: Plan, engine: SqlDialect, scores: bool, proba: bool) -> Step:
    labels = list(enumerate(plan.labels))
    choices = "".join(f"\n    WHEN s{i} THEN {_label(label, engine)}" for i, label in labels)
    answers = {"prediction": f"CASE best{choices}\n  END"}
    if scores:
        answers |= {f"score_{label}": f"s{i}" for i, label in labels}
    if proba:
        answers |= {f"probability_{label}": f"e{i} / total" for i, label in labels}
    return answers


def _label(label: Label, engine: SqlDialect) -> str:
    if isinstance(label, str):
        return engine.string(label)
    return double(literal(label)) if isinstance(label, float) else str(label).upper()


def _select(step: Step, source: str) -> str:
    columns = (name if value == name else f"{value} AS {name}" for name, value in step.items())
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"
