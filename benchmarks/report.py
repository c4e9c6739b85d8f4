"""The manual's tables and picture, from the rows that `compare --output` wrote."""

from pathlib import Path

import pandas as pd

from benchmarks.compare import REFERENCES, ratios

NAMES = {
    "polysep": "polysep",
    "svm": "Tuned SVM",
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "ebm": "EBM",
    "logistic": "Logistic",
}
MARKERS = "os^vDP"


def markdown(table: pd.DataFrame) -> str:
    lines = [["Set", *table.columns], ["---", *["--:"] * table.shape[1]], *table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def side_by_side(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """One measure of each contestant with each set's lowest in bold, and then the ratios."""
    wide = results.pivot(index="set", columns="contestant", values=measure)
    wide = wide[[key for key in NAMES if key in wide]]
    table = wide.map("{:.3g}".format)
    table = table.mask(wide.eq(wide.min(axis=1), axis=0), "**" + table + "**")
    reference = next(key for key in REFERENCES if key in wide)
    table.loc[f"Ratio to {NAMES[reference]}"] = ratios(results, reference)[measure].map(
        "{:.3f}".format
    )
    return table.rename(columns=NAMES)


def picture(results: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    ax = Figure(figsize=(7.5, 4.2), layout="constrained").subplots()
    results = results.assign(accuracy=100 - results["error"])
    for name, rows in results.groupby("set"):
        rows = rows.sort_values("predict_us")
        ax.plot(rows["predict_us"], rows["accuracy"], color="0.85", linewidth=1, zorder=0)
        place = rows[["predict_us", "accuracy"]].iloc[0]
        ax.annotate(name, place, (0, 6), textcoords="offset points", ha="center", size=8)
    for (key, rows), marker in zip(
        results.groupby("contestant", sort=False), MARKERS, strict=False
    ):
        ax.scatter(rows["predict_us"], rows["accuracy"], marker=marker, label=NAMES[str(key)])
    ax.set(xscale="log", xlabel="Microseconds per predicted row", ylabel="Test accuracy, %")
    ax.margins(0.08)
    ax.legend(loc="center right")
    ax.figure.savefig(path, dpi=110)


def run(results: list[Path], measure: str = "error", plot: Path | None = None) -> None:
    """A Markdown table of one measure; with --plot, also accuracy drawn against time."""
    rows = pd.concat(map(pd.read_csv, results))
    print(markdown(side_by_side(rows, measure)))
    if plot:
        picture(rows, plot)
