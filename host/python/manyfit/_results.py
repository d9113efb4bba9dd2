"""What the jobs return. Each table is built on first use and then kept."""

from functools import cached_property
from typing import Any, Generic

import numpy as np
from numpy.typing import NDArray

from manyfit import _core
from manyfit._requests import Raw, Request


class Results(Generic[Raw]):
    """Tables are frames of the kind that was passed in, or Arrow tables if arrays were."""

    def __init__(self, request: Request[Raw], *, keep_data: bool = False) -> None:
        self._raw = request.run()
        self._layout = request.layout(self._raw)
        self._request = request if keep_data else None

    def __len__(self) -> int:
        """The number of problems."""
        return self._raw.size()

    def __repr__(self) -> str:
        return f"<manyfit.{type(self).__name__}: {self.overview()}>"

    @property
    def backend(self) -> str:
        """The back end that ran."""
        return self._raw.backend()

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients."""
        return self._raw.terms()

    @property
    def estimate(self) -> NDArray[np.float64]:
        """(problems, terms), or (terms,) without groups; NaN where there is none. Read-only."""
        return self._raw.estimate().reshape(*self._layout.shape, len(self.terms))

    @property
    def std_error(self) -> NDArray[np.float64]:
        """Laid out like `estimate`."""
        return self._raw.std_error().reshape(*self._layout.shape, len(self.terms))

    @property
    def status(self) -> NDArray[np.uint8]:
        """A `Status` for each problem."""
        return self._raw.status().reshape(self._layout.shape)

    @cached_property
    def models(self) -> Any:
        """One row for each problem: its status, counts and fit statistics."""
        return self._layout.frame(self._raw.models())

    def overview(self) -> str:
        """One line: the number of problems, the back end and the count of each status."""
        counts = np.bincount(self._raw.status())
        statuses = ", ".join(f"{n:,} {_core.Status(code).name.lower()}" for code, n in enumerate(counts) if n)
        problems = f"{len(self):,} problem{'' if len(self) == 1 else 's'} on {self.backend}"
        return f"{problems} ({statuses})" if statuses else problems

    def _run_again(self, option: str, **changes: Any) -> Raw:
        """The results with `option` set. A job that was run without it has kept its data."""
        if self._request is None:
            return self._raw
        again = self._request.run(backend=self.backend, **{option: True}, **changes)
        # A frame cannot protect its columns from writes to a NumPy array that it was made from.
        before, after = self._raw.estimate(), again.estimate()
        tolerance = 1e-6 if self.backend in ("cuda", "cusolver") else 0.0
        if before.shape != after.shape or not np.allclose(after, before, rtol=tolerance, atol=0, equal_nan=True):
            raise _core.Error(f"The memory under the frame has changed since the job ran. Pass {option}=True.")
        return again


class Fit(Results[_core.Fit]):
    """The result of `fit` and `lstsq`."""

    @cached_property
    def coefficients(self) -> Any:
        """One row for each problem and term: the estimate, its test and its interval."""
        return self._layout.frame(self._raw.coefficients())

    @cached_property
    def rows(self) -> Any:
        """`fitted` and `residual` for each input row, in input order. `lstsq` has them only with `rows=True`."""
        rows = self._layout.frame(self._run_again("rows").rows(), by_row=True)
        self._request = None
        return rows


class Bootstrap(Results[_core.Bootstrap]):
    """The result of `bootstrap`. Its `std_error` is the standard deviation of the replicates."""

    @property
    def seed(self) -> int:
        """Pass it as `seed` to get the same resamples again."""
        return self._raw.seed()

    @cached_property
    def coefficients(self) -> Any:
        """One row for each problem and term: the estimate, its bias and its bootstrap interval."""
        return self._layout.frame(self._raw.coefficients())

    @cached_property
    def replicates(self) -> Any:
        """One row for each problem, term and replicate."""
        replicates = self._layout.frame(self._run_again("keep_replicates", seed=self.seed).replicates())
        self._request = None
        return replicates


class Selection(Results[_core.Selection]):
    """The result of `select`. Its `estimate` is NaN for a term that was not chosen."""

    @cached_property
    def coefficients(self) -> Any:
        """One row for each problem and chosen term. The p-values ignore the search, and so are too optimistic."""
        return self._layout.frame(self._raw.coefficients())

    @cached_property
    def path(self) -> Any:
        """One row for each problem and step of its search."""
        return self._layout.frame(self._raw.path())
