"""ARM on other processes: a process pool, and a Dask cluster on this machine's loopback interface."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone
from sklearn.dummy import DummyRegressor

import armfast as af

from fitted import SETTINGS, wear_table

X, y = wear_table(200)
EVERY_KIND = [model for make in SETTINGS.values() if not hasattr(model := make(), "candidates")]


def assert_same_fit(model, expected):
    np.testing.assert_array_equal(model.split_log_likelihood_, expected.split_log_likelihood_)
    np.testing.assert_array_equal(model.weights_, expected.weights_)
    np.testing.assert_array_equal(model.predict_interval(X), expected.predict_interval(X))


def assert_same_as_here(executor):
    for model in af.ARM(), af.ARM(EVERY_KIND, splits=6):
        assert_same_fit(clone(model).set_params(executor=executor).fit(X, y), model.fit(X, y))


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": None, "silence_logs": 50}
    # Dask would give its workers one BLAS thread, and fits agree to the last bit only under one BLAS setting.
    with (
        dask.config.set({"distributed.nanny.pre-spawn-environ": {}}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_process_pool_gives_the_same_fit():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_as_here(pool)


def test_dask_gives_the_same_fit(client):
    assert_same_as_here(client.get_executor())


def test_killing_a_dask_worker_in_mid_fit_changes_nothing(client, tmp_path):
    test_process, grave = os.getpid(), str(tmp_path / "grave")

    class FatalMean:
        """The first worker to fit this kills itself. As a local class, it is sent by value."""

        def fit(self, X, y):
            if os.getpid() != test_process and not os.path.exists(grave):
                os.makedirs(grave, exist_ok=True)
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            self.mean = y.mean()

        def predict(self, X):
            return np.full(len(X), self.mean)

    model = af.ARM([af.Linear(), af.Polynomial(2), af.Candidate(FatalMean(), name="mean")], splits=24)
    survivor = clone(model).set_params(executor=client.get_executor()).fit(X, y)
    assert os.path.exists(grave)
    assert_same_fit(survivor, model.fit(X, y))


class Wire(Executor):
    """Runs each job at once, through pickle, and notes the bytes that go each way."""

    def __init__(self):
        self.sent, self.received = [], []

    def submit(self, job):
        request = pickle.dumps(job)
        reply = pickle.dumps(pickle.loads(request)())
        self.sent.append(len(request))
        self.received.append(len(reply))
        future = Future()
        future.set_result(pickle.loads(reply))
        return future


@pytest.mark.parametrize(("candidate", "batches"), [(af.Linear(), 1), (DummyRegressor(), 8)])
def test_the_data_crosses_once_for_each_batch_and_little_comes_back(candidate, batches):
    x, wire = np.random.default_rng(0).normal(size=(30_000, 20)), Wire()
    af.ARM([candidate] * 3, splits=32, executor=wire).fit(x, x[:, 0] + x[:, 1] ** 2)
    assert len(wire.sent) == batches
    assert max(wire.sent) < 2.5 * x.nbytes  # the user's own X goes too, for a foreign candidate
    assert sum(wire.received) < x.nbytes / 4


def test_a_clone_shares_the_executor():
    model = af.ARM(executor=Wire())
    assert clone(model).executor is model.executor
