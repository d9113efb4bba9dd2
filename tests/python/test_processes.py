"""Progress, Ctrl-C, threads and fork."""

import concurrent.futures
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import python

import manyfit as mf

X = np.random.default_rng(4).normal(size=(400, 1000, 4))
Y = X.sum(axis=2) + X[..., 0] ** 2


def long_job(**options):
    """Takes minutes unless it is stopped."""
    return mf.bootstrap(X, Y, replicates=200_000, backend="cpu", **options)


def test_progress_rises_and_false_cancels():
    shares = []

    def progress(done):
        shares.append(done)
        return len(shares) < 5

    with pytest.raises(mf.Cancelled):
        long_job(progress=progress)
    assert len(shares) == 5
    assert shares == sorted(shares)
    assert 0 <= shares[0] < shares[-1] < 1


def test_an_exception_in_the_callback_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        long_job(progress=lambda _: 1 / 0)
    assert (mf.lstsq(X, Y).status == mf.Status.OK).all()


def test_ctrl_c_stops_a_job_and_the_next_one_works():
    # The timer's thread can run only if the job has released the GIL.
    printed = python("""
        import os, signal, threading, time
        import numpy as np, manyfit as mf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.random.default_rng(4).normal(size=(400, 1000, 4))
        y = x[..., 0] ** 2
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        start = time.monotonic()
        try:
            mf.bootstrap(x, y, replicates=200_000, backend="cpu", progress=False)
        except KeyboardInterrupt:
            print(time.monotonic() - start, len(mf.lstsq(x, y)))
    """)
    seconds, problems = printed.split()
    assert float(seconds) < 5
    assert problems == "400"


def test_other_threads_run_between_callbacks():
    ticks, seen, stop = [], [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(time.monotonic())

    def progress(_):
        seen.append(len(ticks))
        return len(seen) < 10

    thread = threading.Thread(target=tick)
    thread.start()
    with pytest.raises(mf.Cancelled):
        long_job(progress=progress)
    stop.set()
    thread.join()
    assert seen[-1] - seen[0] > 2 * len(seen)


def test_concurrent_jobs_give_the_same_bits():
    def job(_):
        return mf.bootstrap(X[:20], Y[:20], replicates=99, seed=1, backend="cpu").std_error

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for result in pool.map(job, range(8)):
            assert_array_equal(result, job(0))


def test_a_forked_child_gets_the_same_bits():
    printed = python(
        """
        import multiprocessing
        import numpy as np, manyfit as mf
        x = np.random.default_rng(4).normal(size=(50, 1000, 4))
        def job(_):
            return mf.bootstrap(x, x[..., 0] ** 2, replicates=99, seed=1, threads=3).std_error.tobytes()
        before = job(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(job, range(4)) == [before] * 4)
        """,
        timeout=120,
    )
    assert printed == "True\n"
