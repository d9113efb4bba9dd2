"""The command line."""

import argparse
import os
import sys
import time
from typing import Any

import manyfit
from manyfit.cli.arguments import JOBS, parser


def main() -> int:
    """Returns 0 if the job ran, even with groups that could not be fitted; 2 for a bad request; 1 otherwise."""
    arguments = parser().parse_args()
    try:
        if arguments.command == "devices":
            for backend, available, description in manyfit.devices():
                print(f"{backend:<10}{'available' if available else 'unavailable':<13}{description}")
        else:
            _run(arguments)
        sys.stdout.flush()
    except manyfit.InvalidArgument as error:
        return _fail(error, 2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return 1
    except (manyfit.Error, OSError) as error:
        return _fail(error, 1)
    except MemoryError:
        return _fail("out of memory.", 1)
    except KeyboardInterrupt:
        return _fail("interrupted.", 1)
    return 0


def _fail(reason: object, status: int) -> int:
    print(f"manyfit: {reason}", file=sys.stderr)
    return status


def _run(arguments: argparse.Namespace) -> None:
    from manyfit.cli import reading, writing

    job = JOBS[arguments.command]
    options: dict[str, Any] = {name: value for name, value in vars(arguments).items() if name in job.options}
    if arguments.table in job.needs:
        options[job.needs[arguments.table]] = True

    with writing.destination(arguments.output, arguments.format, arguments.file) as write:
        data = reading.read(arguments)
        start = time.perf_counter()
        results = job.function(arguments.formula, data, progress=not arguments.quiet, **options)
        table = getattr(results, arguments.table)
        seconds = time.perf_counter() - start
        write(table)
    if not arguments.quiet:
        print(f"manyfit: {_summary(results, len(data), seconds)}", file=sys.stderr)


def _summary(results: manyfit.Results[Any], rows: int, seconds: float) -> str:
    import pyarrow.compute as pc

    dropped = int(pc.sum(results.models["n_dropped"], min_count=0).as_py())
    summary = f"{results.overview()} in {seconds:.2g} s, from {rows:,} rows"
    if dropped:
        summary += f", {dropped:,} of them dropped for a missing value"
    if isinstance(results, manyfit.Bootstrap):
        summary += f"; seed {results.seed}"
    return summary
