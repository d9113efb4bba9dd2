"""Times what an expert would write in PyTorch for the workloads of gpu_bench.cpp, with data on the device."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

# Imported by name, so that type checking does not need PyTorch.
torch: Any = import_module("torch")
Tensor = Any


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(6):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def sample(problems: int, rows: int, predictors: int) -> tuple[Tensor, Tensor]:
    x = torch.randn(problems, rows, predictors + 1, dtype=torch.float64, device="cuda")
    x[..., 0] = 1
    return x, x.mean(-1, keepdim=True) + torch.randn_like(x[..., :1])


def grouped_fit(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Estimates and standard errors by a batched product and Cholesky, with no check of accuracy."""
    factor = torch.linalg.cholesky_ex(x.mT @ x).L
    identity = torch.eye(x.shape[2], dtype=x.dtype, device=x.device).expand_as(factor)
    inverse = torch.linalg.solve_triangular(factor, identity, upper=False)
    effects = (inverse * (y.mT @ x)).sum(-1)
    variance = (y.square().sum((1, 2)) - effects.square().sum(-1)) / (x.shape[1] - x.shape[2])
    return (inverse * effects[..., None]).sum(1), (inverse.square().sum(1) * variance[:, None]).sqrt()


def pairs_bootstrap(x: Tensor, y: Tensor, replicates: int) -> Tensor:
    """Percentile intervals, from counts times the rows' pairwise products."""
    rows, columns = x.shape
    both = torch.cat([x, y], 1)
    left, right = torch.triu_indices(columns + 1, columns + 1, device=x.device)
    products = both[:, left] * both[:, right]
    sums = []
    block = max(1, 2**27 // rows)
    one = torch.ones(1, 1, dtype=x.dtype, device=x.device)
    for first in range(0, replicates, block):
        draws = torch.randint(rows, (min(block, replicates - first), rows), device=x.device)
        sums.append(torch.zeros_like(draws, dtype=x.dtype).scatter_add_(1, draws, one.expand_as(draws)) @ products)
    cross = torch.empty(replicates, columns + 1, columns + 1, dtype=x.dtype, device=x.device)
    cross[:, left, right] = cross[:, right, left] = torch.cat(sums)
    estimates = torch.cholesky_solve(cross[:, :-1, -1:], torch.linalg.cholesky_ex(cross[:, :-1, :-1]).L)
    return estimates[..., 0].sort(0).values[[replicates // 40, -replicates // 40]]


def main() -> None:
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}, in milliseconds")
    for shape in [(2_000_000, 20, 3), (100_000, 500, 8), (4_000, 2_000, 50)]:
        x, y = sample(*shape)
        torch.testing.assert_close(grouped_fit(x[:9], y[:9])[0], torch.linalg.lstsq(x[:9], y[:9]).solution[..., 0])
        print(f"groups    {shape!s:26}{milliseconds(partial(grouped_fit, x, y)):9.2f}", flush=True)
    for rows, predictors, replicates in [(1_000, 4, 100_000), (100_000, 9, 10_000), (20_000, 49, 5_000)]:
        x, y = sample(1, rows, predictors)
        elapsed = milliseconds(partial(pairs_bootstrap, x[0], y[0], replicates))
        print(f"bootstrap {(rows, predictors, replicates)!s:26}{elapsed:9.2f}", flush=True)


if __name__ == "__main__":
    main()
