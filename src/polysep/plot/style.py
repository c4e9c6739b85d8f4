"""What the pictures share."""

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.ticker import FuncFormatter, MaxNLocator

from polysep.model import Numeric
from polysep.model.wording import moment, printable

INK, BLUE, ORANGE = "#222222", "#0072b2", "#d55e00"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
FEW_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
LONGEST_LABEL, DATE_TICKS = 40, 4


def colours(count: int) -> list[str]:
    if count <= len(FEW_COLOURS):
        return list(FEW_COLOURS[:count])
    scheme = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    return [to_hex(scheme(index)) for index in range(count)]


def literal(value: object, longest: int = LONGEST_LABEL) -> str:
    """A user's text, safe from being read as mathematics, and short enough for a label."""
    text = printable(value)
    text = text if len(text) <= longest else text[: longest - 3] + "..."
    return text.replace("$", r"\$")


def date_ticks(axis: Axis, column: Numeric, count: int = DATE_TICKS) -> None:
    """A date's axis is in Unix seconds, and its ticks are written as dates."""

    def tick(seconds: float, _: int) -> str:
        date = moment(seconds, column.spread)
        return date[0].replace("T", "\n") if date else f"{seconds:.15g}"

    if column.date:
        axis.set(major_locator=MaxNLocator(count), major_formatter=FuncFormatter(tick))


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
