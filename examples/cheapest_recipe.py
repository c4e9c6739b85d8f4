"""The cheapest concrete mix that a classifier of past batches expects to pass inspection."""

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint, milp

from polysep import MaxMinClassifier, geometry

PRICES = {"cement": 0.14, "ash": 0.05, "water": 0.002, ("additive", "plasticiser"): 4.0}


def inspect(batches):
    """An invented laboratory: a batch must be strong enough, and wet enough to pour."""
    strong = batches.water < 0.52 * (batches.cement + 0.5 * batches.ash)
    pours = batches.water + 25 * (batches.additive == "plasticiser") > 170 + 0.1 * batches.ash
    return np.where(strong & pours & (batches.ash < 0.4 * batches.cement), "pass", "fail")


def past_batches(n):
    rng = np.random.default_rng(0)
    ranges = {"cement": (200, 480), "ash": (0, 160), "water": (130, 230)}  # kg per cubic metre
    batches = pd.DataFrame({name: rng.uniform(*ends, n) for name, ends in ranges.items()})
    return batches.assign(additive=rng.choice(["none", "plasticiser"], n))


batches = past_batches(3000)
model = MaxMinClassifier().fit(batches, inspect(batches)).model_

# The cheapest mix lies on the boundary, where the model is least sure: ask for odds of 99 to 1.
passes = geometry.constraints(model, "pass", margin=model.temperature * np.log(99))
binder = LinearConstraint(passes.vector({"cement": 1, "ash": 1}), lb=380)
result = milp(
    passes.vector(PRICES),
    constraints=[passes.constraints, binder],
    bounds=passes.bounds,
    integrality=passes.integrality,
)

recipe = pd.DataFrame([passes.row(result.x)])
print(recipe.round(1).to_string(index=False))
print(f"Cost {result.fun:.2f}; model: {model.predict(recipe)[0]}; laboratory: {inspect(recipe)[0]}")
