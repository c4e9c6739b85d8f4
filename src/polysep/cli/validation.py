"""The two ways to score: folds of one table, or a saved model on another."""

from typing import Any

import numpy as np

from polysep.cli import parameters
from polysep.cli.arguments import ColumnOptions, FileOptions, ScoringOptions
from polysep.cli.folders import parts_of
from polysep.cli.parts import read_parts
from polysep.cli.progress import progress
from polysep.cli.read_options import label_texts
from polysep.cli.reading import Reader, reading
from polysep.cli.roles import weights_of
from polysep.cli.scores import Scores
from polysep.cli.target import labelled_rows
from polysep.cli.training_set import read_training_set
from polysep.model import Model
from polysep.model.arrays import Indices
from polysep.tables.labels import places_of
from polysep.tables.messages import listed, warn


def cross_validated(
    data: str, estimator: Any, folds: int, columns: ColumnOptions, file: FileOptions
) -> Scores:
    with progress(f"reading {data}") as show:
        files = parts_of(data)
        training_set = (
            read_parts(files, columns, file) if files else read_training_set(data, columns, file)
        )
        parameters.match_classes(estimator, training_set.labels)
        classes, truth = np.unique(training_set.y, return_inverse=True)
        labels = [training_set.labels[label] for label in classes.tolist()]
        splits = _splits(truth, training_set.groups, folds)
        scores = Scores(training_set.roles.target, labels, len(splits), training_set.roles.weight)
        for number, (train, test) in enumerate(splits, 1):
            show(f"fold {number} of {len(splits)}")
            if len(np.unique(truth[train])) < 2:
                raise ValueError(
                    f"Fold {number} holds out all of the rarer class: it needs more rows."
                )
            model = training_set.learn(estimator, train)
            weights = None if training_set.weights is None else training_set.weights[test]
            places = np.searchsorted(classes, model.classes)
            scores.add(model, training_set.X[test], places, truth[test], weights)
    return scores


def _splits(truth: Indices, groups: Any, folds: int) -> list[Any]:
    """Stratified, shuffled with seed 0, and keeping each group whole."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    units, splitter = np.bincount(truth).max(), StratifiedKFold(folds, shuffle=True, random_state=0)
    if groups is not None:
        # Shuffled here: in older releases of scikit-learn, its own shuffle unbalances the folds.
        names, codes = np.unique(groups, return_inverse=True)
        groups = np.random.default_rng(0).permutation(len(names))[codes]
        units, splitter = min(units, len(names)), StratifiedGroupKFold(folds)
    if units < folds:
        raise ValueError(f"There are too few rows or groups for {folds} folds: lower --folds.")
    splits = splitter.split(truth, truth, groups)
    return [(train, test) for train, test in splits if len(test)]


def tested(model: Model, data: str, columns: ColumnOptions, file: ScoringOptions) -> Scores:
    scores = Scores("", list(label_texts(model)), None, columns.weight)
    for path in parts_of(data) or [data]:
        with reading(model, path, file) as reader:
            _add_file(scores, model, reader, columns)
    if not scores.rows:
        raise ValueError(f"{data}: there are no labelled rows.")
    if unseen := scores.labels[len(model.classes) :]:
        warn(f"The model has no class {listed(unseen)}: those rows count as errors.")
    return scores


def _add_file(scores: Scores, model: Model, reader: Reader, columns: ColumnOptions) -> None:
    source, classes = reader.source, model.classes.tolist()
    scores.target = reader.match.target(columns.target)
    weight = columns.weight and reader.match.require(columns.weight, "--weight")
    for batch in reader:
        rows, cells = labelled_rows(
            source, batch, scores.target, reader.notation, columns.drop_unlabelled
        )
        if len(rows):
            X, truth = reader.features(rows), places_of(cells, classes, scores.labels)
            weights = weights_of(source, rows, weight, reader.notation)
            scores.add(model, X, np.arange(len(classes)), truth, weights)
