"""`polysep evaluate`."""

from polysep.cli.arguments import DataFile, Target


def evaluate(data: DataFile, target: Target = None) -> None:
    """Cross-validate on a table."""
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    from polysep import MaxMinClassifier
    from polysep.cli.reading import read_training

    X, y = read_training(data, target)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    accuracy = cross_val_score(MaxMinClassifier(), X, y.to_numpy(), cv=folds, error_score="raise")
    print(f"Accuracy  {accuracy.mean():.1%}")
