"""The `polysep` command."""

import io
import sys
import warnings

import typer

from polysep.cli import evaluate, explain, export, fit, plot, predict, show
from polysep.cli.parameters import OPEN_ENDED
from polysep.cli.startup import spare_the_collector
from polysep.jit import JitDisabledError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    help="Classify tables with an explicit boundary. Try: polysep fit example:digits -o model.json",
)
app.command(context_settings=OPEN_ENDED)(fit.fit)
app.command()(predict.predict)
app.command(context_settings=OPEN_ENDED)(evaluate.evaluate)
app.command()(export.export)
app.command()(show.show)
app.command()(explain.explain)
app.command()(plot.plot)


def main() -> None:
    """Run a command. Bad input ends it with one sentence and exit code 1."""
    spare_the_collector()
    said = set[str]()

    def warn(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in said:  # each fold of a cross-validation would say it again
            said.add(str(message))
            print(f"Warning: {message}", file=sys.stderr)

    warnings.showwarning = warn
    if isinstance(sys.stdout, io.TextIOWrapper):  # a report must not fail on a column's name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="polysep")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}"
        )
    except (ValueError, JitDisabledError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: There is not enough memory: use fewer rows or columns.")
