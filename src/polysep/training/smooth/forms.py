"""The families of surfaces that compete, each as the shapes through which it first grows."""

from typing import NamedTuple

from polysep.model import Highest, Rule, Sign
from polysep.training.smooth.planes import Shape


class Form(NamedTuple):
    name: str
    rule: Rule
    ladder: tuple[Shape, ...]


def _form(name: str, rule: Rule, *shapes: tuple[int, int]) -> Form:
    return Form(name, rule, tuple(Shape(*shape) for shape in shapes))


def forms(n_classes: int, cap: float) -> list[Form]:
    """The forms worth trying: the most general first, and single planes per class last."""
    if n_classes == 2:
        found = [
            _form("polyhedra", Sign(1), (1, 1), (2, 2), (4, 4)),
            _form("second class convex", Sign(1), (1, 1), (1, 4), (1, 16)),
            _form("first class convex", Sign(0), (1, 1), (1, 4), (1, 16)),
            # Each of n planes meets each of the rival's, so 2n planes bound like n^2.
            _form("rival planes", Highest(), (2, 1), (4, 1), (8, 1)),
        ]
    else:
        found = [
            _form("polyhedra", Highest(), (1, 1), (2, 2), (4, 4)),
            _form("rival planes", Highest(), (1, 1), (4, 1), (16, 1)),
        ]
        if cap < 32:  # rival classes lend each other faces, so polyhedra are the better buy
            found[0] = _form("wedges", Highest(), (1, 1), (2, 2), (4, 2), (8, 2))
    ladders = [tuple(dict.fromkeys(shape.within(cap) for shape in form.ladder)) for form in found]
    capped = [form._replace(ladder=ladder) for form, ladder in zip(found, ladders, strict=True)]
    return capped if cap > 1 else capped[:1]
