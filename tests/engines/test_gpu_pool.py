"""How a host's GPUs are shared. No engine is needed."""

import pytest

from orchestrator.cuda.hardware import Device
from orchestrator.engines.gpu_pool import GpuPool
from orchestrator.support.errors import NoGpu


@pytest.fixture
def pool_of(cancellation, own_cache):
    def make(count):
        devices = [Device(index=str(n), uuid=f"GPU-{n}", free_mib=10_000) for n in range(count)]
        return GpuPool("host", devices, cancellation)

    return make


def lease(pool, count=1, mib=None, seconds=0):
    return pool.lease(count=count, memory_mib=mib, seconds=seconds)


def indexes(holder):
    return [device.index for device in holder.get().devices]


def test_each_session_has_a_gpu_to_itself(pool_of, hold):
    pool = pool_of(2)
    first, second, third = [hold(lease(pool)) for _ in range(3)]
    assert (indexes(first), indexes(second)) == (["0"], ["1"])
    assert third.is_waiting
    second.release()
    assert indexes(third) == ["1"]
    assert not third.get().was_shared()


def test_idle_gpus_are_left_alone(pool_of, hold):
    assert indexes(hold(lease(pool_of(4), seconds=3600))) == ["0"]


def test_the_longest_work_goes_first(pool_of, hold):
    pool = pool_of(1)
    running = hold(lease(pool))
    short = hold(lease(pool, seconds=1))
    long = hold(lease(pool, seconds=100))
    running.release()
    assert indexes(long) == ["0"]
    assert short.is_waiting


def test_a_session_for_two_gpus_is_not_overtaken(pool_of, hold):
    pool = pool_of(2)
    running = hold(lease(pool))
    both = hold(lease(pool, count=2))
    assert hold(lease(pool)).is_waiting
    running.release()
    assert indexes(both) == ["0", "1"]


def test_sessions_share_a_gpu_while_their_memory_and_contexts_fit(pool_of, hold):
    pool = pool_of(1)
    first, second = [hold(lease(pool, mib=4000)) for _ in range(2)]
    assert indexes(first) == indexes(second)
    assert first.get().was_shared() and second.get().was_shared()
    assert hold(lease(pool, mib=1000)).is_waiting


@pytest.mark.parametrize(("first", "second"), [(None, 10), (10, None)])
def test_a_session_that_names_no_size_never_shares(pool_of, hold, first, second):
    pool = pool_of(1)
    hold(lease(pool, mib=first)).get()
    assert hold(lease(pool, mib=second)).is_waiting


def test_two_runs_take_turns(pool_of, hold):
    first = hold(lease(pool_of(1), mib=10))
    first.get()
    second = hold(lease(pool_of(1), mib=10))
    assert second.is_waiting
    first.release()
    assert indexes(second) == ["0"]


def test_more_gpus_than_there_are_is_an_error(pool_of):
    with pytest.raises(NoGpu, match="needs 3 GPUs"), lease(pool_of(2), count=3):
        pass


def test_cancelling_ends_the_wait(pool_of, hold, cancellation):
    pool = pool_of(1)
    hold(lease(pool)).get()
    waiter = hold(lease(pool))
    cancellation.cancel()
    waiter.get()
    assert waiter.was_interrupted


def test_a_lock_file_that_cannot_be_made_is_a_warning(pool_of, own_cache, caplog):
    with lease(pool_of(1)):
        (lock,) = (own_cache / "gpus").iterdir()
    lock.unlink(missing_ok=True)
    lock.mkdir()
    with lease(pool_of(1)) as held:
        assert held.devices
    assert str(lock) in caplog.text
