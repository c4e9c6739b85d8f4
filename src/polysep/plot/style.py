"""What the pictures share."""

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from polysep.model.wording import printable

INK, BLUE, ORANGE = "#222222", "#0072b2", "#d55e00"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
FEW_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
LONGEST_LABEL = 40


def colours(count: int) -> list[str]:
    if count <= len(FEW_COLOURS):
        return list(FEW_COLOURS[:count])
    scheme = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    return [to_hex(scheme(index)) for index in range(count)]


def literal(value: object) -> str:
    """A user's text, safe from being read as mathematics, and short enough for a label."""
    text = printable(value)
    text = text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 3] + "..."
    return text.replace("$", r"\$")


def axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]
