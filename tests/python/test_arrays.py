import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import solve, values

import manyfit as mf


@pytest.fixture
def stack():
    """Five problems of 13 rows and 3 columns, whose values are exact in every type."""
    random = np.random.default_rng(3)
    x = random.integers(-9, 10, (5, 13, 3)).astype(float)
    x[..., 0] = 1
    return x, x @ [1, 5, 0] + random.integers(-2, 3, (5, 13))


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "float32": lambda a: a.astype(np.float32),
    "integers": lambda a: a.astype(np.int16),
    "big_endian": lambda a: a.astype(">f8"),
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "misaligned": lambda a: np.frombuffer(b"." + a.tobytes(), offset=1).reshape(a.shape),
    "objects": lambda a: a.astype(object),
    "lists": lambda a: a.tolist(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_matches_numpy(stack, layout):
    x, y = stack
    out = mf.lstsq(LAYOUTS[layout](x), LAYOUTS[layout](y))
    expected = np.array([solve(*problem) for problem in zip(x, y, strict=True)])
    assert_allclose(out.estimate, expected[:, 0], rtol=1e-10)
    assert_allclose(out.std_error, expected[:, 1], rtol=1e-10)
    assert (out.status == mf.Status.OK).all()


@pytest.mark.parametrize("order", "CF")
def test_offsets_with_an_empty_problem(stack, order):
    x, y = stack[0].reshape(-1, 3).copy(order), stack[1].ravel().astype(np.float32)
    out = mf.lstsq(x, y, offsets=np.array([0, 20, 20, 65], np.uint8), rows=True)
    assert out.status.tolist() == [mf.Status.OK, mf.Status.EMPTY, mf.Status.OK]
    assert_allclose(out.estimate, [solve(x[:20], y[:20])[0], [np.nan] * 3, solve(x[20:], y[20:])[0]])
    assert values(out.models, "problem") == [0, 1, 2]
    assert_allclose(values(out.rows, "fitted")[20:], x[20:] @ out.estimate[2])


def test_one_matrix_with_weights_and_a_masked_value(stack):
    x, y, w = stack[0][0], stack[1][0], np.arange(1.0, 14)
    out = mf.lstsq(x, np.ma.masked_array(y, np.arange(13) == 0), weights=w)
    assert out.estimate.shape == (3,)
    assert out.status == mf.Status.OK
    assert_allclose(out.estimate, solve(x[1:] * np.sqrt(w[1:, None]), y[1:] * np.sqrt(w[1:]))[0])
    with pytest.raises(mf.InvalidArgument, match="rows"):
        _ = out.rows


def test_arrays_are_read_in_place():
    x, y = np.ones((100_000, 2), np.float32, order="F"), np.ones(100_000)
    tracemalloc.start()
    mf.lstsq(x, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100_000


def test_bootstrap_and_select_equal_those_on_a_frame(stack):
    x, y = stack
    frame = {"g": np.repeat(range(5), 13), "x1": x[..., 1].ravel(), "x2": x[..., 2].ravel(), "y": y.ravel().copy()}
    assert_allclose(mf.select(x, y).estimate, mf.select("y ~ .", frame, by="g").estimate)

    boot = mf.bootstrap(x.reshape(-1, 3), y.ravel(), offsets=range(0, 66, 13), replicates=49, seed=1)
    y[:] = 0
    expected = mf.bootstrap("y ~ .", frame, by="g", replicates=49, seed=1)
    assert_allclose(values(boot.replicates, "estimate"), values(expected.replicates, "estimate"), atol=1e-11)
    assert_array_equal(values(boot.coefficients, "problem"), values(expected.coefficients, "g"))


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (np.ones(4), np.ones(4), {}, r"X has the shape \(4,\)"),
        (np.ones((4, 2)), np.ones(5), {}, r"y has the shape \(5,\)"),
        (np.ones((4, 2)), np.ones(4), {"weights": np.ones(3)}, "weights has the shape"),
        (np.ones((4, 2), complex), np.ones(4), {}, "real numbers"),
        ([[1, 2], [3]], np.ones(2), {}, "X is not an array"),
        (np.ones((2, 4, 2)), np.ones((2, 4)), {"offsets": [0, 8]}, "without offsets"),
        (np.ones((4, 2)), np.ones(4), {"offsets": [0.0, 4.0]}, "integers"),
        (np.ones((4, 2)), np.ones(4), {"offsets": []}, "offsets"),
        (np.ones((4, 2)), np.ones(4), {"offsets": [0, 9]}, "ffsets"),
        (np.ones((4, 2)), np.ones(4), {"offsets": [0, 3, 2, 4]}, "ffsets"),
    ],
)
def test_bad_arrays_are_refused(x, y, options, message):
    with pytest.raises(mf.InvalidArgument, match=message):
        mf.lstsq(x, y, **options)
