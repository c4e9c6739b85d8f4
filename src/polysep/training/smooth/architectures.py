"""The families of surfaces that compete, each with the sizes through which it first grows."""

from typing import NamedTuple

from polysep.model import Highest, Rule, Sign


class Shape(NamedTuple):
    polyhedra: int
    faces: int  # of each polyhedron

    @property
    def planes(self) -> int:
        return self.polyhedra * self.faces

    def within(self, cap: float) -> "Shape":
        """This shape, or if it has too many planes the one that makes most of the cap."""
        if self.planes <= cap:
            return self
        if self.polyhedra == 1:
            return Shape(1, int(cap))
        options = (Shape(int(cap) // faces, faces) for faces in (self.faces, 2, 3, 1))
        return max(
            options, key=lambda shape: shape.planes - (shape.faces == 1 < min(self.faces, cap))
        )


class Architecture(NamedTuple):
    name: str
    rule: Rule
    sizes: tuple[Shape, ...]
    curved: bool = False

    @classmethod
    def of(cls, name: str, rule: Rule, cap: float, *sizes: tuple[int, int]) -> "Architecture":
        return cls(name, rule, tuple(dict.fromkeys(Shape(*size).within(cap) for size in sizes)))


def flat_architectures(n_classes: int, cap: float) -> list[Architecture]:
    """Those worth trying: the most general first, and single planes per class last."""
    if n_classes == 2:
        found = [
            Architecture.of("polyhedra", Sign(1), cap, (1, 1), (2, 2), (4, 4)),
            Architecture.of("second class convex", Sign(1), cap, (1, 1), (1, 4), (1, 16)),
            Architecture.of("first class convex", Sign(0), cap, (1, 1), (1, 4), (1, 16)),
            # Each of n planes meets each of the rival's, so 2n planes bound like n^2.
            Architecture.of("rival planes", Highest(), cap, (2, 1), (4, 1), (8, 1)),
        ]
    else:
        found = [
            Architecture.of("polyhedra", Highest(), cap, (1, 1), (2, 2), (4, 4)),
            Architecture.of("rival planes", Highest(), cap, (1, 1), (4, 1), (16, 1)),
        ]
        if cap < 32:  # rival classes lend each other faces, so polyhedra are the better buy
            found[0] = Architecture.of("wedges", Highest(), cap, (1, 1), (2, 2), (4, 2), (8, 2))
    return found if cap > 1 else found[:1]


def curved_architecture(n_classes: int, cap: float) -> Architecture:
    """Fifteen faces and the points that they share just fill a kernel's lanes."""
    rule = Sign(1) if n_classes == 2 else Highest()
    return Architecture.of("curves", rule, cap, (1, 1), (2, 2), (5, 3))._replace(curved=True)
