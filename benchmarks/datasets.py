"""Benchmark sets: a folder of `NAME.csv.gz` files, described by its `manifest.json`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold


@dataclass(frozen=True)
class Dataset:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    n_train: int | None

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The set's own split where it has one, and five stratified folds otherwise."""
        if self.n_train:
            yield np.arange(self.n_train), np.arange(self.n_train, len(self.y))
        else:
            yield from StratifiedKFold(5, shuffle=True, random_state=0).split(self.X, self.y)


def manifest(folder: Path) -> dict[str, dict]:
    return json.loads((folder / "manifest.json").read_text())


def read(folder: Path, name: str) -> Dataset:
    entry = manifest(folder)[name]
    text = dict.fromkeys([*entry["categorical"], "class"], str)
    frame = pd.read_csv(folder / f"{name}.csv.gz", dtype=text, keep_default_na=False, na_values="")
    labels = frame.pop("class").to_numpy(str)
    return Dataset(name, frame.copy(), labels, entry["n_train"])
