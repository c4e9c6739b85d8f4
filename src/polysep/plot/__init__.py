"""Pictures of a model. Each function draws on `ax`, or on a new figure, and returns the axes."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "Plots need the plot extra: pip install matplotlib.", name="matplotlib"
    )

from polysep.plot.charts import contributions, path
from polysep.plot.maps import regions

__all__ = ["contributions", "path", "regions"]
