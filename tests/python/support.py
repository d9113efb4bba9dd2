import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
KINDS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}

# R's lm gives this line for these points.
X = [1.0, 2, 3, 4, 5, 6]
Y = [2.0, 1, 4, 3, 7, 5]
LINE = [7 / 15, 32 / 35]


def values(frame, name):
    """A column of any kind of frame as a list, with None for null."""
    if isinstance(frame, pd.DataFrame):
        return [None if pd.isna(value) else value for value in frame[name]]
    return frame[name].to_list() if isinstance(frame, pl.DataFrame) else frame[name].to_pylist()


def names(frame):
    return frame.column_names if isinstance(frame, pa.Table) else list(frame.columns)


def solve(x, y):
    """Estimates and standard errors by NumPy."""
    estimate, rss, _, _ = np.linalg.lstsq(x, y, rcond=None)
    return estimate, np.sqrt(rss / (len(y) - x.shape[1]) * np.diag(np.linalg.inv(x.T @ x)))


def line_in_group(sample, key):
    rows = sample["g"] == key
    return solve(np.column_stack([np.ones(rows.sum()), sample["x"][rows]]), sample["y"][rows])


def python(code, **settings):
    """Runs `code` in a fresh interpreter and returns what it printed."""
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout
