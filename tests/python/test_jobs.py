import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import LINE, X, Y, names, python, solve, values

import manyfit as mf
from manyfit import _api, _core

DATA = pd.DataFrame({"x": X, "y": Y, "price": X})


@pytest.mark.parametrize("job", ["fit", "lstsq", "bootstrap", "select"])
def test_defaults_are_those_of_the_library(job):
    ours = getattr(mf, job).__kwdefaults__
    for name, default in _core.defaults()[job].items():
        assert ours[name] == (None if default in ("", []) else default), name


@pytest.mark.parametrize(
    ("job", "option", "choices"),
    [
        (mf.fit, "backend", _api.Backend),
        (mf.fit, "estimator", _api.Estimator),
        (mf.bootstrap, "method", _api.BootstrapMethod),
        (mf.bootstrap, "interval", _api.Interval),
        (mf.select, "method", _api.SelectMethod),
        (mf.select, "criterion", _api.Criterion),
    ],
)
def test_the_library_knows_each_choice(job, option, choices):
    with pytest.raises(mf.InvalidArgument) as raised:
        job("y ~ x", DATA, **{option: "nonsense"})
    assert [choice for choice in choices.__args__ if choice not in str(raised.value)] == []


def test_weights_frequency_and_level():
    data = DATA.assign(w=[1, 1, 0, 1, 0, 1], count=[1, 3, 1, 2, 1, 4])
    weighted = mf.fit("y ~ x", data, weights="w")
    assert_allclose([weighted.estimate[1], weighted.std_error[1]], [0.69491525, 0.23485435], rtol=1e-7)
    repeated = mf.fit("y ~ x", data.loc[data.index.repeat(data["count"])])
    assert_allclose(mf.fit("y ~ x", data, frequency="count").std_error, repeated.std_error)
    half = mf.fit("y ~ x", data, level=0.5).coefficients
    assert_allclose(half["conf_high"] - half["estimate"], 0.7406971 * half["std_error"], rtol=1e-7)


def test_logistic_fit_of_a_two_by_two_table():
    data = pd.DataFrame({"treated": [0, 0, 1, 1], "cured": [False, True, False, True], "n": [30, 10, 15, 25]})
    fit = mf.fit("cured ~ treated", data, frequency="n", estimator="logistic")
    assert_allclose(fit.estimate, np.log([1 / 3, 5]), rtol=1e-8)


def test_bootstrap_replicates_are_those_behind_the_table(kind, sample):
    boot = mf.bootstrap("y ~ x", kind(sample), by="g", replicates=99)
    assert names(boot.replicates) == ["g", "term", "replicate", "estimate"]
    assert values(boot.replicates, "g") == np.repeat([7, 9, 10], 2 * 99).tolist()
    replicates = np.reshape(values(boot.replicates, "estimate"), (6, 99))
    assert_allclose(replicates.std(axis=1, ddof=1), values(boot.coefficients, "std_error"))

    again = mf.bootstrap("y ~ x", kind(sample), by="g", replicates=99, seed=boot.seed, keep_replicates=True)
    assert values(again.replicates, "estimate") == values(boot.replicates, "estimate")
    assert mf.bootstrap("y ~ x", kind(sample), replicates=9).seed != boot.seed


@pytest.mark.parametrize("dtype", ["uint8", "float64", "str", "category"])
def test_a_key_has_one_stream_whatever_its_type(sample, dtype):
    data = pd.DataFrame(sample)
    expected = mf.bootstrap("y ~ x", data[data["g"] == 7], by="g", replicates=49, seed=2**64 - 1)
    actual = mf.bootstrap("y ~ x", data.astype({"g": dtype}), by="g", replicates=49, seed=2**64 - 1)
    assert_array_equal(actual.std_error[[float(key) == 7 for key in actual.models["g"]]], expected.std_error)


def test_bootstrap_with_given_indices():
    indices = np.array([[0, 1, 2, 3, 4, 5], [0, 0, 2, 3, 5, 5], [1, 1, 1, 4, 4, 2]], np.int32)
    boot = mf.bootstrap("y ~ x", DATA, indices=indices, interval="percentile")
    x, y = np.column_stack([np.ones(6), X]), np.array(Y)
    expected = np.array([solve(x[rows], y[rows])[0] for rows in indices])
    indices[:] = 0
    assert_allclose(boot.replicates["estimate"], expected.T.ravel())


def test_selection_lists_each_groups_own_terms(kind):
    random = np.random.default_rng(2)
    a, b, noise = random.normal(size=(3, 300))
    g = np.tile(["none", "both", "only b"], 100)
    data = kind({"g": g, "a": a, "b": b, "y": (g == "both") * a + (g != "none") * b + 0.1 * noise})
    best = mf.select("y ~ .", data, by="g", criterion="bic")
    assert values(best.coefficients, "g") == ["both"] * 3 + ["none"] + ["only b"] * 2
    assert values(best.coefficients, "term") == ["(Intercept)", "a", "b", "(Intercept)", "(Intercept)", "b"]
    assert values(best.path, "g") == ["both"] + ["none"] * 3 + ["only b"] * 2
    assert values(best.path, "action") == ["start", "start", "drop", "drop", "start", "drop"]

    forced = mf.select("y ~ .", data, by="g", criterion="bic", method="forward", start="a", forced="a")
    assert np.isnan(forced.estimate).tolist() == [[False] * 3, [False, False, True], [False] * 3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mf.fit("y ~ prise", DATA), '"price"'),
        (lambda: mf.fit("y ~ x", DATA, by="prise"), '"price"'),
        (lambda: mf.fit("y ~ x +", DATA), "y ~ x"),
        (lambda: mf.fit(DATA, "y ~ x"), "formula must be a string"),
        (lambda: mf.bootstrap(DATA, "y ~ x"), "formula comes first"),
        (lambda: mf.fit("y ~ x", [1, 2]), "not list"),
        (lambda: mf.fit("y ~ x", {"x": [1], "y": [1, 2]}), "not a table"),
        (lambda: mf.fit("y ~ x", DATA, by=3), "by names a column"),
        (lambda: mf.fit("y ~ x", DATA, weights=np.ones(6)), "weights names a column"),
        (lambda: mf.fit("y ~ x", DATA.assign(w=-1), weights="w"), "negative"),
        (lambda: mf.fit("y ~ x", DATA, level=95), "level"),
        (lambda: mf.fit("y ~ x", DATA, threads="two"), "threads must be a whole number"),
        (lambda: mf.fit("y ~ x", DATA, progress="yes"), "progress must be"),
        (lambda: mf.bootstrap("y ~ x", DATA, seed=-1), "seed must be"),
        (lambda: mf.bootstrap("y ~ x", DATA, replicates=9.5), "replicates must be a whole number"),
        (lambda: mf.bootstrap("y ~ x", DATA, indices=[]), "indices is empty"),
        (lambda: mf.select("y ~ x", DATA, offsets=[0, 6]), "use by"),
    ],
)
def test_a_bad_request_is_a_value_error_that_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message) as raised:
        call()
    assert isinstance(raised.value, mf.InvalidArgument)
    assert isinstance(raised.value, mf.Error)


def test_each_back_end_runs_or_says_why_not():
    # Apart, because asking about a GPU would spoil this process for forking.
    printed = python(f"""
        import manyfit as mf
        for backend, available, description in mf.devices():
            try:
                fit = mf.fit("y ~ x", {{"x": {X}, "y": {Y}}}, backend=backend)
                assert available and fit.backend == backend and abs(fit.estimate[1] - {LINE[1]}) < 1e-12
            except mf.BackendUnavailable as error:
                assert not available and description in str(error)
            print(backend)
    """)
    assert sorted(printed.split()) == ["cpu", "cuda", "cusolver", "eigen"]


def test_arrays_need_no_frame_library():
    printed = python("""
        import sys, manyfit
        manyfit.lstsq([[1.0], [2.0]], [1.0, 2.0]).estimate
        print(*{"pandas", "polars", "pyarrow", "rich"} & set(sys.modules))
    """)
    assert printed.split() == []
