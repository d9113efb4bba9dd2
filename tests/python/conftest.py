import os

import numpy as np
import pytest
from support import KINDS

import manyfit as mf


@pytest.fixture(params=KINDS)
def kind(request):
    """Makes a pandas, Polars or Arrow frame from a dict of columns."""
    return KINDS[request.param]


@pytest.fixture
def sample():
    """Three interleaved groups of uneven size, in which z has no effect."""
    random = np.random.default_rng(1)
    g = random.permutation(np.repeat([10, 7, 9], [23, 17, 31]))
    x, z, noise = random.normal(size=(3, len(g)))
    return {"g": g, "x": x, "z": z, "y": 1 + g * x + noise}


@pytest.fixture(params=["cuda", "cusolver"])
def gpu(request):
    device = next(device for device in mf.devices() if device.backend == request.param)
    if not device.available:
        (pytest.fail if os.environ.get("MANYFIT_REQUIRE_GPU") else pytest.skip)(device.description)
    return request.param
