"""Threads, interruption, forks and progress."""

import _thread
import gc
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import armfast as af

from samples import wavy


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_ctrl_c_leaves_no_thread_and_the_earlier_fit(n_jobs):
    calls = []

    class Interrupting(af.Linear):
        def fit(self, X, y):
            calls.append(None)
            if len(calls) == 3:
                _thread.interrupt_main()
            return super().fit(X, y)

    X, y = wavy(100)
    model = af.ARM([af.Linear()], splits=50_000, n_jobs=n_jobs)
    expected, threads = model.fit(X, y).predict(X), threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(candidates=[Interrupting()]).fit(X, -y)
    assert len(calls) < 5000
    assert threading.active_count() == threads
    np.testing.assert_array_equal(model.predict(X), expected)


def threaded_weights():
    return af.ARM(n_jobs=2).fit(*wavy(100)).weights_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork():
    expected = threaded_weights()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(threaded_weights).get(60), expected)


def test_many_threads_may_predict_at_once():
    X, y = wavy(300)
    expected, model = af.ARM().fit(X, y), af.ARM().fit(X, y)

    def everything(model):
        return model.predict(X), model.predict(X[:1]), model.gradient(X), model.predict_interval(X)

    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(everything, [model] * 32):
            np.testing.assert_equal(result, everything(expected))


def test_fits_leave_nothing_behind():
    X, y = wavy(50)

    def allocated_after(fits):
        for _ in range(fits):
            af.ARM([af.Linear(), af.KernelRegression(0.2), af.AIR()], splits=2).fit(X, y).predict(X)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    before, after = allocated_after(20), allocated_after(100)
    tracemalloc.stop()
    assert after - before < 50_000


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (False, False), ("auto", False)])
def test_progress_bar(progress, is_shown, capsys):
    af.ARM([af.Linear()], progress=progress).fit(*wavy(30))
    assert ("fit/s" in capsys.readouterr().err) == is_shown


def test_local_variances_are_the_same_bit_for_bit_on_any_number_of_threads():
    one, three = (af.ARM([af.NeuralNet()], splits=6, variance="local", n_jobs=jobs).fit(*wavy(200)) for jobs in (1, 3))
    np.testing.assert_array_equal(one.split_log_likelihood_, three.split_log_likelihood_)
