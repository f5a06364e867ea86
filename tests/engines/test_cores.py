"""How a host's cores are shared. No engine is needed."""

import random
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from orchestrator.engines.cores import Cores
from orchestrator.engines.machine import Capacity
from orchestrator.support.threads import in_parallel


@pytest.fixture
def host(cancellation):
    def make(cores, gib=64, at_once=None):
        capacity = Capacity(cores=cores, memory_bytes=int(gib * 2**30))
        return Cores(capacity, cancellation, at_once=at_once)

    return make


def shares(cores, commands):
    with ExitStack() as running:
        return [running.enter_context(cores.share(lambda: commands)) for _ in range(commands)]


@contextmanager
def gpu_session(cores, gpus, rivals):
    with (
        cores.expecting_gpu_session(gpus),
        cores.share_with_gpu(lambda: rivals, cores.budget // gpus) as jobs,
    ):
        yield jobs


@pytest.mark.parametrize(("cores", "gib", "budget"), [(8, 64, 8), (8, 15.5, 7), (8, 1, 1)])
def test_each_job_has_a_core_and_two_gib(host, cores, gib, budget):
    assert host(cores, gib).budget == budget


@pytest.mark.parametrize(
    ("commands", "expected"), [(1, [7]), (2, [4, 3]), (6, [2, 1, 1, 1, 1, 1]), (7, [1] * 7)]
)
def test_the_shares_add_up_to_the_budget(host, commands, expected):
    assert shares(host(8, 15.5), commands) == expected


def test_an_unforeseen_command_waits_for_cores(host, hold):
    cores = host(4)
    first = hold(cores.share(lambda: 1))
    second = hold(cores.share(lambda: 1))
    assert first.get() == 4
    assert second.is_waiting
    first.release()
    assert second.get() == 4


def test_commands_start_in_the_order_in_which_they_came(host, hold):
    cores = host(1)
    first, second, third = [hold(cores.share(lambda: 3)) for _ in range(3)]
    first.release()
    assert second.get() == 1
    assert third.is_waiting


@pytest.mark.parametrize(("at_once", "places"), [(None, 4), (1, 1)])
def test_two_more_get_ready_than_can_run_unless_jobs_is_given(host, hold, at_once, places):
    cores = host(2, at_once=at_once)
    for _ in range(places):
        hold(cores.place()).get()
    assert hold(cores.place()).is_waiting


def test_jobs_can_force_more_at_once_with_one_job_each(host):
    assert shares(host(2, at_once=5), 5) == [1] * 5


def test_jobs_of_one_gives_each_command_all_cores_in_turn(host, hold):
    cores = host(4, at_once=1)
    assert hold(cores.share(lambda: 6)).get() == 4
    assert hold(cores.share(lambda: 6)).is_waiting


def test_no_gpu_idles_for_want_of_a_core(host, hold):
    cores = host(2)
    sessions = [hold(gpu_session(cores, gpus=4, rivals=4)) for _ in range(4)]
    assert [session.get() for session in sessions] == [1] * 4


def test_a_core_is_kept_for_a_session_that_waits_for_a_gpu(host):
    cores = host(4)
    with cores.expecting_gpu_session(1), cores.share(lambda: 1) as jobs:
        assert jobs == 3
        with cores.share_with_gpu(lambda: 2, 4) as gpu_jobs:
            assert gpu_jobs == 1


def test_a_gpu_session_waits_for_cores_that_others_hold(host, hold):
    cores = host(4)
    assert hold(cores.share(lambda: 1)).get() == 4
    assert hold(gpu_session(cores, gpus=1, rivals=2)).is_waiting


def test_cancelling_ends_the_wait(host, hold, cancellation):
    cores = host(1)
    hold(cores.share(lambda: 2)).get()
    waiter = hold(cores.share(lambda: 2))
    cancellation.cancel()
    waiter.get()
    assert waiter.was_interrupted


def test_the_budget_holds_whatever_comes_and_goes(host):
    cores = host(8, 15.5)
    two_gpus = threading.Semaphore(2)
    running = []
    totals = []

    def run(jobs, chance):
        running.append(jobs)
        totals.append(sum(running))
        time.sleep(chance.random() / 100)
        running.remove(jobs)

    def command(seed):
        chance = random.Random(seed)
        rivals = chance.randint(1, 12)
        if chance.random() < 0.3:
            with two_gpus, gpu_session(cores, gpus=2, rivals=rivals) as jobs:
                run(jobs, chance)
        else:
            with cores.share(lambda: rivals) as jobs:
                run(jobs, chance)

    in_parallel(command, range(200), 12)
    assert max(totals) == cores.budget
