"""Users' cells and names in a message."""

import warnings
from collections.abc import Iterable


def shown(cell: object) -> str:
    """A cell as a message quotes it: short, and with control characters escaped."""
    text = str(cell)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listed(cells: Iterable[object], most: int = 6) -> str:
    cells = list(cells)
    rest = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(shown, cells[:most])) + rest


def warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)
