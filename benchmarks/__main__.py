"""The one runner: each benchmark is a module with a `run` function."""

import typer

from benchmarks import (
    accpm_paper,
    compare,
    cores,
    counterfactuals,
    files,
    folders,
    footprint,
    interfaces,
    large,
    maxmin_paper,
    report,
    solvers,
)

app = typer.Typer(add_completion=False, no_args_is_help=True)
app.callback(help="polysep's benchmarks.")(lambda: None)
for module in [
    accpm_paper,
    compare,
    cores,
    counterfactuals,
    files,
    footprint,
    interfaces,
    large,
    maxmin_paper,
    report,
    solvers,
    folders,
]:
    app.command(module.__name__.rpartition(".")[2].replace("_", "-"))(module.run)

app()
