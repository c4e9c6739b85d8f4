"""Draw the manual's pictures from generated data: python examples/pictures.py docs/images"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import load_wine, make_circles, make_moons

from polysep import MaxMinClassifier, plot

rng = np.random.default_rng(0)


def moons(n):
    return make_moons(n, noise=0.13, random_state=0)


def rings(n):
    return make_circles(n, noise=0.1, factor=0.4, random_state=0)


def spirals(n):
    arm, radius = np.arange(n) % 3, np.sqrt(rng.uniform(0.01, 1, n))
    angle = 2 * np.pi * arm / 3 + 4.2 * radius + rng.normal(0, 0.24, n)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), arm


def draw_regions(file):
    figure, panels = pyplot.subplots(1, 3, figsize=(12, 4.2), layout="constrained")
    for ax, generate in zip(panels, [moons, rings, spirals], strict=True):
        X, y = generate(900)
        model = MaxMinClassifier(curves=False, max_planes=16).fit(X, y).model_
        plot.regions(model, X, y, ax=ax)
        ax.get_legend().remove()
        ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
        ax.set_title(f"{len(model.classes)} classes, {model.n_planes} planes")
    figure.savefig(file, dpi=110)


def draw_charts(file):
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
    plot.path(MaxMinClassifier().fit(*spirals(900)).model_, ax=left)
    wine = load_wine()
    X = pd.DataFrame(wine.data, columns=wine.feature_names)
    plot.contributions(MaxMinClassifier().fit(X, wine.target).model_, X.iloc[70], ax=right)
    figure.savefig(file, dpi=100)


def loans(n):
    """Applicants whose risk falls with income, is least in middle age, and jumps with debt."""
    X = pd.DataFrame(
        {
            "income": rng.lognormal(3.7, 0.45, n).round(),
            "age": rng.triangular(18, 33, 80, n).round(),
            "debt ratio": rng.beta(2, 4, n).round(2),
            "home": rng.choice(["owned", "mortgaged", "rented"], n, p=[0.2, 0.45, 0.35]),
        }
    )
    risk = 2.5 * np.exp(-X["income"] / 30) + ((X["age"] - 48) / 22) ** 2 - 2.8
    risk += 1.5 * (X["debt ratio"] > 0.45) + 0.7 * (X["home"] == "rented")
    undeclared = rng.random(n) < 0.06
    X.loc[undeclared, "income"] = np.nan
    return X, np.where(risk + undeclared + rng.logistic(size=n) > 0, "default", "repaid")


def draw_curves(file):
    X, y = loans(8000)
    model = MaxMinClassifier(max_planes=1, curves=True, random_state=0).fit(X, y).model_
    plot.curves(model, X).savefig(file, dpi=90)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else ".")
    draw_regions(folder / "regions.png")
    draw_charts(folder / "charts.png")
    draw_curves(folder / "curves.png")
