"""Small enough for a simulated GPU."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import python

import manyfit as mf

pytestmark = pytest.mark.gpu


def test_fit_and_its_rows_agree_with_the_reference(gpu, sample):
    data = pd.DataFrame(sample).astype({"g": str})
    actual, expected = (mf.fit("y ~ x + I(z^2)", data, by="g", backend=backend) for backend in (gpu, "eigen"))
    assert actual.backend == gpu
    pd.testing.assert_frame_equal(actual.coefficients, expected.coefficients, rtol=1e-9)
    pd.testing.assert_frame_equal(actual.rows, expected.rows, rtol=1e-9)


def test_bootstrap_draws_the_same_resamples(gpu, sample):
    actual, expected = (mf.bootstrap("y ~ x", sample, by="g", replicates=19, seed=1, backend=b) for b in (gpu, "cpu"))
    assert_allclose(actual.replicates["estimate"], expected.replicates["estimate"], rtol=1e-9)


def test_select_chooses_the_same_terms(gpu, sample):
    actual, expected = (mf.select("y ~ .", sample, by="g", backend=backend) for backend in (gpu, "eigen"))
    assert_allclose(actual.estimate, expected.estimate, rtol=1e-9)


def test_strided_float32_arrays(gpu):
    data = np.random.default_rng(5).normal(size=(7, 33, 4)).astype(np.float32, order="F")
    actual, expected = (mf.lstsq(data[..., :3], data[..., 3], backend=backend) for backend in (gpu, "eigen"))
    assert_allclose(actual.estimate, expected.estimate, rtol=1e-9)


def test_a_small_job_leaves_the_gpu_to_a_forked_child(gpu):
    printed = python(f"""
        import os, manyfit as mf
        mf.lstsq([[1.0], [2.0]], [2.0, 4.0])
        if os.fork() == 0:
            print(mf.lstsq([[1.0], [2.0]], [2.0, 4.0], backend="{gpu}").estimate.round(9), flush=True)
            os._exit(0)
        os.wait()
    """)
    assert printed == "[2.]\n"
