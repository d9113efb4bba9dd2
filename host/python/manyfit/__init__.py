"""Very many regressions at once: grouped fits, bootstrap intervals and stepwise selection."""

from manyfit import _core
from manyfit._api import Device, bootstrap, devices, fit, lstsq, select
from manyfit._core import BackendUnavailable, Cancelled, Error, InvalidArgument, OutOfMemory, Status
from manyfit._results import Bootstrap, Fit, Results, Selection

__version__ = _core.version()

__all__ = [
    "BackendUnavailable",
    "Bootstrap",
    "Cancelled",
    "Device",
    "Error",
    "Fit",
    "InvalidArgument",
    "OutOfMemory",
    "Results",
    "Selection",
    "Status",
    "bootstrap",
    "devices",
    "fit",
    "lstsq",
    "select",
]
