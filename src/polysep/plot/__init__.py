"""Pictures of a model.

Each function draws on `ax`, or on a new figure, and returns the axes. `curves` draws several
panels, so it takes and returns a figure.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "Plots need the plot extra: pip install matplotlib.", name="matplotlib"
    )

from polysep.plot.charts import contributions, path
from polysep.plot.maps import regions
from polysep.plot.panels import curves

__all__ = ["contributions", "curves", "path", "regions"]
