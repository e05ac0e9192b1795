import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from ringfold import Accumulator, Communicator, Error, Halo, Partition, Terms, Transfer

# A job in the background starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

x, square = np.zeros(4), np.zeros((2, 2))
line = Partition.blocked([1], [4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda comm: comm.sum([1.0]), "the list `elements`.*give an array"),
        (lambda comm: comm.sum(x[::2]), "not contiguous"),
        (lambda comm: comm.sum(x[::-1]), "not contiguous"),
        (lambda comm: comm.sum(square.T), "Fortran's order"),
        (lambda comm: comm.sum(x.astype(">f8")), "byte order"),
        (lambda comm: comm.sum(x.astype(np.longdouble)), "give one of float64"),
        (lambda comm: comm.sum(x.astype(object)), "give one of float64"),
        (lambda comm: comm.sum(x.astype("M8[s]")), "cannot use the ndarray"),
        (lambda comm: comm.sum(x.astype(int)), "int64, and totals are of floats"),
        (lambda comm: comm.sum(x.view(np.uint8)[1:9].view(float)), "misaligned"),
        (lambda comm: comm.dot(x, x[:3]), r"`b` has the shape \[3\]"),
        (lambda comm: comm.dot(x, square), "shape"),
        (lambda comm: Transfer.halo(comm, Halo(line, [1], [1])).run(x, None), "this rank receives"),
        (lambda comm: comm.dot(x, x.astype("f4")), "`b` has float32, but `a` has float64"),
        (lambda comm: comm.all_reduce(x, np.zeros(3)), "output has length 3"),
        (lambda comm: comm.all_reduce(x[:3], x[1:]), "overlaps"),
        (lambda comm: comm.all_reduce(None, None), "both None"),
        (lambda comm: comm.all_reduce(x, None), "output has length 0"),
        (lambda comm: comm.all_reduce_in_place(np.broadcast_to(x, 4)), "read-only"),
        (lambda comm: comm.all_reduce_in_place(x, "mean"), "mean.*not an op"),
        (lambda comm: comm.all_reduce_in_place(x, "bit-or"), "bit-or"),
        (lambda comm: comm.all_reduce_in_place(x > 0), "bool has no sum"),
        (lambda comm: comm.start.broadcast(None, x, 1), "root"),
        (lambda comm: comm.with_grid([2]), "2"),
        (lambda comm: Communicator.threads(0), "0"),
        (lambda comm: Communicator.threads(1, colour="red"), "colour: there is no such setting"),
        (lambda comm: comm.totals([Terms.sum(x), Terms.sum(x.astype("f4"))]), "both f64 and f32"),
        (lambda comm: Communicator.from_mpi4py(comm), "intracommunicator"),
        (lambda comm: Accumulator().round("int8"), "floating-point"),
        (lambda comm: line.part(1), "no rank 1"),
        (lambda comm: Transfer.gather(comm, Partition.blocked([2], [4])), "2"),
        (lambda comm: Transfer.halo(comm, Halo(line, [1], [True])).run(x, np.zeros(5)), r"needs \[6\]"),
        (lambda comm: Transfer.scatter(comm, line).run(None, x), "in place"),
    ],
)
def test_a_refusal_says_why_and_harms_nothing(alone, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(alone)
    assert alone.sum(np.ones(2)) == 2


def test_ranks_that_disagree_are_told(on_ranks):
    def work(comm):
        with pytest.raises(Error, match="disagree") as raised:
            comm.all_reduce_in_place(np.zeros(1 + comm.rank))
        return raised.value.kind

    assert on_ranks(2, work) == ["mismatch"] * 2


def test_an_exception_releases_the_other_ranks():
    first, second = Communicator.threads(2, timeout=60)
    with pytest.raises(KeyError), first:
        raise KeyError
    with pytest.raises(Error):
        second.barrier()
    with pytest.raises(ValueError, match="closed"):
        first.barrier()


@pytest.mark.parametrize(
    "wait",
    [
        lambda comm: comm.barrier(),
        lambda comm: comm.start.barrier().wait(),
        lambda comm: comm.norm2(x),
        lambda comm: comm.split(0),
    ],
)
def test_ctrl_c_ends_a_wait(wait):
    first, _second = Communicator.threads(2, timeout=60)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        wait(first)
    with pytest.raises(Error):
        first.poll()


def test_a_second_thread_may_only_abort():
    first, _second = Communicator.threads(2, timeout=60)
    refusals = []

    def intrude():
        while not refusals:
            try:
                first.poll()
            except RuntimeError as refusal:
                refusals.append(str(refusal))
        first.abort()

    threading.Timer(0.2, intrude).start()
    with pytest.raises(Error) as raised:
        first.barrier()
    assert raised.value.kind == "aborted" and "in another call" in refusals[0]


def test_a_request_keeps_its_error():
    first, second = Communicator.threads(2)
    request = first.start.barrier()
    second.abort()
    for ask in (request.wait, request.test, request.wait):
        with pytest.raises(Error):
            ask()


def test_an_orderly_exit_aborts_nothing():
    first, second = Communicator.threads(2, timeout=60)
    data = np.zeros(1)
    request = second.start.broadcast(None, data)
    with pytest.raises(SystemExit), first:
        first.broadcast(None, np.ones(1))
        sys.exit(0)
    request.wait(), second.poll()
    assert data == 1


@pytest.mark.parametrize(
    "program",
    [
        "request = ranks[0].start.barrier()",
        "request = ranks[1].start.barrier()",
        "threading.Thread(target=ranks[0].barrier, daemon=True).start(); time.sleep(0.2)",
    ],
)
def test_the_interpreter_exits_beside_a_call(program):
    start = "import ringfold, threading, time; ranks = ringfold.Communicator.threads(2); "
    assert subprocess.call([sys.executable, "-c", start + program], timeout=60) == 0
