"""`polysep evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from polysep.cli import parameters
from polysep.cli.arguments import ColumnOptions, FileOptions, with_option_groups
from polysep.cli.parameters import ModelKind
from polysep.cli.progress import progress
from polysep.cli.startup import quick_imports

if TYPE_CHECKING:
    from polysep.cli.lesson import Lesson
    from polysep.cli.scores import Scores

FOLDS = 5


@with_option_groups
def evaluate(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[MODEL] DATA",
            help="A table to cross-validate on; or a saved model, and a table to test it on.",
        ),
    ],
    model: ModelKind = "maxmin",
    folds: Annotated[int, typer.Option(min=2, help="Of the cross-validation.")] = FOLDS,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    *,
    columns: ColumnOptions,
    file: FileOptions,
) -> None:
    """Cross-validate on a table, or test a saved model on one. Takes the options of `fit`."""
    paths, values = parameters.split(words)
    if len(paths) == 1 and paths[0].endswith(".json"):
        raise ValueError("To test a saved model, name a table after it: evaluate MODEL DATA.")
    if len(paths) == 1:
        scores = _cross_validated(
            paths[0], parameters.configured(model, values), folds, columns, file
        )
    elif len(paths) != 2:
        raise ValueError("evaluate takes DATA, or MODEL and DATA.")
    elif (
        values
        or (model, folds) != ("maxmin", FOLDS)
        or columns.ignore
        or columns.type
        or columns.group
    ):
        raise ValueError("A saved model is tested as it is: leave out the options for training.")
    else:
        scores = _tested(paths[0], paths[1], columns, file)
    print(json.dumps(scores.summary()) if as_json else scores.report())


def _cross_validated(
    data: str, estimator: Any, folds: int, columns: ColumnOptions, file: FileOptions
) -> "Scores":
    with progress(f"reading {data}") as show:
        import numpy as np

        from polysep.cli.lesson import read_lesson
        from polysep.cli.scores import Scores

        lesson = read_lesson(data, columns, file)
        parameters.match_classes(estimator, lesson.labels)
        classes, truth = np.unique(lesson.y, return_inverse=True)
        labels = [lesson.labels[label] for label in classes.tolist()]
        splits = _splits(lesson, truth, folds)
        scores = Scores(lesson.roles.target, labels, len(splits))
        for number, (train, test) in enumerate(splits, 1):
            show(f"fold {number} of {len(splits)}")
            if len(np.unique(truth[train])) < 2:
                raise ValueError(
                    f"Fold {number} holds out all of the rarer class: it needs more rows."
                )
            model = lesson.learn(estimator, train)
            weights = None if lesson.weights is None else lesson.weights[test]
            places = np.searchsorted(classes, model.classes)
            scores.add(model, lesson.X[test], places, truth[test], weights)
    return scores


def _splits(lesson: "Lesson", truth: Any, folds: int) -> list[Any]:
    """Stratified, shuffled with seed 0, and keeping each group whole."""
    import numpy as np
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    units = np.bincount(truth).max()
    if lesson.groups is not None:
        units = min(units, len(np.unique(lesson.groups)))
    if units < folds:
        raise ValueError(f"There are too few rows or groups for {folds} folds: lower --folds.")
    splitter = StratifiedKFold if lesson.groups is None else StratifiedGroupKFold
    splits = splitter(folds, shuffle=True, random_state=0).split(truth, truth, lesson.groups)
    return [(train, test) for train, test in splits if len(test)]


def _tested(model_file: str, data: str, columns: ColumnOptions, file: FileOptions) -> "Scores":
    with quick_imports():
        import numpy as np

        from polysep.cli.manner import label_texts
        from polysep.cli.reading import reading
        from polysep.cli.roles import labelled_rows, weights_of
        from polysep.cli.scores import Scores
        from polysep.model import load
        from polysep.tables.labels import places_of
        from polysep.tables.source import listed, warn

    model = load(model_file)
    n_classes = len(model.classes)
    with reading(model, data, file) as reader:
        source, target = reader.source, reader.target(columns.target)
        weight = columns.weight and reader.require(columns.weight, "--weight")
        scores = Scores(target, list(label_texts(model)), None)
        for batch in source.batches:
            rows, cells = labelled_rows(
                source, batch, target, reader.notation, columns.drop_unlabelled
            )
            if len(rows):
                X, truth = (
                    reader.features(rows),
                    places_of(cells, model.classes.tolist(), scores.labels),
                )
                weights = weights_of(source, rows, weight, reader.notation)
                scores.add(model, X, np.arange(n_classes), truth, weights)
        if not scores.rows:
            raise ValueError("there are no labelled rows.")
    if unseen := scores.labels[n_classes:]:
        warn(f"The model has no class {listed(unseen)}: those rows count as errors.")
    return scores
