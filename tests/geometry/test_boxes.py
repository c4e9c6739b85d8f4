"""The geometry of a tree's boxes, against every row of a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import milp

from polysep import geometry
from tests.geometry.cases import GRID, loan_model, tree_model


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(2))
def test_counterfactuals_and_radii_match_brute_force(n_classes, seed):
    model = tree_model(n_classes, np.random.default_rng(seed))
    labels, (ages, _, colours, sizes) = model.predict(GRID), GRID.T
    for row, label in zip(GRID[::55], labels[::55], strict=True):
        distances = abs(ages - row[0]) / 2.5 + (colours != row[2]) + abs(sizes - row[3]) / 1.25
        assert geometry.radius(model, row) < distances[labels != label].min()
        for target in model.classes:
            found = geometry.counterfactual(model, row, target, whole=True)
            least = distances[labels == target].min(initial=np.inf)
            assert (found.distance if found else np.inf) == pytest.approx(least, rel=1e-3)


def test_a_margin_from_a_very_low_temperature_still_gives_the_class():
    model = loan_model()
    system = geometry.constraints(model, "yes", margin=1e-18)
    matrices = {key: getattr(system, key) for key in ("constraints", "bounds", "integrality")}
    cheapest = system.row(milp(system.vector({"income": 1}), **matrices).x)
    assert model.predict(pd.DataFrame([cheapest])) == "yes"
