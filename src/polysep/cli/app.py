"""The `polysep` command."""

import sys
import warnings

import typer

from polysep.cli import evaluate, explain, export, fit, plot, predict, show

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    help="Classify tables with an explicit boundary. Try: polysep fit example:digits -o model.json",
)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(export.export)
app.command()(show.show)
app.command()(explain.explain)
app.command()(plot.plot)


def main() -> None:
    """Run a command. Bad input ends it with one sentence and exit code 1."""
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
    try:
        app(prog_name="polysep")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}"
        )
    except ValueError as error:
        sys.exit(f"Error: {error}")
