"""Two solvers for nonsmooth problems, each usable as `method=` in `scipy.optimize.minimize`."""

from polysep.optimize.cutting_planes import accpm
from polysep.optimize.descent import discrete_gradient
from polysep.optimize.lines import Line, Restriction
from polysep.optimize.result import Result, Status

__all__ = ["Line", "Restriction", "Result", "Status", "accpm", "discrete_gradient"]
