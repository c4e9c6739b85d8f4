"""What training leaves in a model for people to read. None of it affects a score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One size that training tried. Errors are weighted shares of rows, from 0 to 1."""

    n_planes: int
    training_error: float
    validation_error: float | None  # None where no rows could be held out
    chosen: bool = False


@dataclass(frozen=True)
class Coverage:
    """Per polyhedron, the training rows that it wins for its class, and how many of them rightly.

    Counted on `rows` rows: all that were trained on, or a sample of a large table.
    """

    rows: int
    covered: tuple[int, ...]
    right: tuple[int, ...]
