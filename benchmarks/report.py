"""The manual's tables and picture, from the rows that `compare --output` wrote."""

from pathlib import Path

import pandas as pd

from benchmarks.compare import ratios

NAMES = {"polysep": "polysep", "svm": "Tuned SVM", "lightgbm": "LightGBM"}


def markdown(table: pd.DataFrame) -> str:
    lines = [["Set", *table.columns], ["---", *["--:"] * table.shape[1]], *table.itertuples()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def errors(results: pd.DataFrame) -> pd.DataFrame:
    """Errors with the lowest of each set in bold, and sizes."""
    wide = results.pivot(index="set", columns="contestant")
    error, table = wide["error"].round(2), pd.DataFrame()
    for key, name in NAMES.items():
        text = error[key].map("{:.2f}".format)
        table[name] = text.mask(error[key] == error.min(axis=1), "**" + text + "**")
    table["Planes"] = wide["planes", "polysep"].map("{:,.0f}".format)
    table["kB, in the same order"] = (
        wide["size_kb"][list(NAMES)].map("{:,.0f}".format).agg(" / ".join, axis=1)
    )
    overall = ratios(results, "svm").loc[list(NAMES)]
    sizes = " / ".join(overall["size_kb"].map("{:.2g}".format))
    table.loc["Ratio to the SVM"] = [*overall["error"].map("{:.3f}".format), "", sizes]
    return table


def times(results: pd.DataFrame) -> pd.DataFrame:
    wide, overall, table = (
        results.pivot(index="set", columns="contestant"),
        ratios(results, "svm"),
        {},
    )
    for cost, unit in ("fit_s", "fit, s"), ("predict_us", "µs per row"):
        for key, name in NAMES.items():
            column = wide[cost, key].map("{:.3g}".format)
            column["Times faster than the SVM"] = f"{1 / overall.loc[key, cost]:.3g}"
            table[f"{name}, {unit}"] = column
    return pd.DataFrame(table)


def picture(results: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    ax = Figure(figsize=(7.5, 4.2), layout="constrained").subplots()
    results = results.assign(accuracy=100 - results["error"])
    for name, rows in results.groupby("set"):
        rows = rows.sort_values("predict_us")
        ax.plot(rows["predict_us"], rows["accuracy"], color="0.85", linewidth=1, zorder=0)
        place = rows[["predict_us", "accuracy"]].iloc[0]
        ax.annotate(name, place, (0, 6), textcoords="offset points", ha="center", size=8)
    for (key, name), marker in zip(NAMES.items(), "os^", strict=True):
        rows = results[results["contestant"] == key]
        ax.scatter(rows["predict_us"], rows["accuracy"], marker=marker, label=name)
    ax.set(xscale="log", xlabel="Microseconds per predicted row", ylabel="Test accuracy, %")
    ax.margins(0.08)
    ax.legend(loc="center right")
    ax.figure.savefig(path, dpi=110)


def run(results: list[Path], plot: Path | None = None) -> None:
    """Markdown tables of errors; with --plot, of times, and accuracy drawn against time."""
    rows = pd.concat(map(pd.read_csv, results))
    print(markdown(times(rows) if plot else errors(rows)))
    if plot:
        picture(rows, plot)
