"""Polyhedra whose faces each test one column: the leaves of a decision tree.

Some tables are made of thresholds, which a descent over all weights finds only roughly. A tree's
leaves are boxes, a union of boxes is a max-min surface, and nothing is easier to read.
"""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from polysep.model import Highest, Rule, Sign, Surfaces
from polysep.model.arrays import Floats, Indices

MOST_CELLS, CELL_SECONDS = 400_000, 4e-6  # a tree cannot be interrupted, and is slow at its worst
NUDGE = 1e-5  # moves each threshold off the round values that unseen rows are likely to hold
NEVER = -10.0  # the score of a class that wins no leaf

Box = dict[tuple[int, int], float]  # (column, +1 for above or -1 for below) -> threshold


class DecisionTree:
    """A fully grown tree, to be cut back at a price per leaf."""

    def __init__(
        self, X: Floats, labels: Indices, weights: Floats, n_classes: int, rng: np.random.Generator
    ) -> None:
        rows = rng.permutation(np.flatnonzero(weights))[: max(500, MOST_CELLS // X.shape[1])]
        grower = DecisionTreeClassifier(criterion="entropy", random_state=int(rng.integers(2**31)))
        self.nodes = grower.fit(X[rows], labels[rows], weights[rows]).tree_
        self.n_classes, self.width = n_classes, X.shape[1]
        shares = self.nodes.value[:, 0]
        self.labels = grower.classes_[shares.argmax(axis=1)]
        self._errors = self.nodes.weighted_n_node_samples * (1 - shares.max(axis=1))
        self._left, self._right = self.nodes.children_left, self.nodes.children_right
        self._layers = [np.flatnonzero(self._left[:1] >= 0)]  # the splitting nodes, by depth
        while len(last := self._layers[-1]):
            children = np.concatenate([self._left[last], self._right[last]])
            self._layers.append(children[self._left[children] >= 0])

    def cut(self, price: float) -> Indices:
        """The node that stands for each node, in the subtree of least errors plus priced leaves."""
        cost, splits = self._errors + price, np.zeros(len(self._errors), bool)
        for layer in reversed(self._layers):
            below = cost[self._left[layer]] + cost[self._right[layer]]
            splits[layer], cost[layer] = below < cost[layer], np.minimum(below, cost[layer])
        speaker = np.arange(len(cost))
        for layer in self._layers:
            closed = layer[~splits[layer] | (speaker[layer] != layer)]
            speaker[self._left[closed]] = speaker[self._right[closed]] = speaker[closed]
        return speaker

    def predict(self, X: Floats, price: float) -> Indices:
        return self.labels[self.cut(price)[self.nodes.apply(np.ascontiguousarray(X))]]

    def n_leaves(self, price: float) -> int:
        return len(np.unique(self.cut(price)[self._left < 0]))

    def surfaces(self, price: float) -> tuple[Surfaces, Rule]:
        """Each class as the union of its leaves; of two classes, the one with fewer faces."""
        speaker, threshold = self.cut(price), self.nodes.threshold + NUDGE
        leaves: list[list[Floats]] = [[] for _ in range(self.n_classes)]
        waiting: list[tuple[int, Box]] = [(0, {})]
        while waiting:
            node, box = waiting.pop()
            left, right, column = self._left[node], self._right[node], self.nodes.feature[node]
            if left < 0 or speaker[left] != left:
                leaves[self.labels[node]].append(self._faces(box))
            else:
                waiting.append((left, {**box, (column, -1): threshold[node]}))
                waiting.append((right, {**box, (column, 1): threshold[node]}))
        unions = [own or [NEVER * self._faces({})] for own in leaves]
        if self.n_classes > 2:
            return Surfaces.of(unions), Highest()
        inside = int(sum(map(len, unions[1])) <= sum(map(len, unions[0])))
        return Surfaces.of([unions[inside]]), Sign(inside)

    def _faces(self, box: Box) -> Floats:
        """A box's planes, offsets last. A box without sides is one face of height 1."""
        faces = np.zeros((len(box) or 1, self.width + 1))
        faces[:, -1] = 1
        for face, ((column, side), threshold) in zip(faces, box.items(), strict=False):
            face[column], face[-1] = side, -side * threshold
        return faces
