import gc
import weakref

import numpy as np
import pytest
from ringfold import Communicator

DTYPES = ["float16", "float32", "float64", "complex64", "complex128", "int8", "int16", "int32", "int64", "uint8"]


def terms(rank, count, dtype="float64"):
    random = np.random.default_rng(rank)
    values = random.normal(size=count) * 2.0 ** random.integers(-4, 5, count)
    return (values + 1j * values[::-1] if "complex" in dtype else values if "float" in dtype else abs(values)).astype(
        dtype
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [0, 1, 300_001])
def test_a_sum_has_the_bits_of_the_ordered_tree(on_ranks, library, dtype, count):
    put, get = library

    def work(comm):
        own, total = put(terms(comm.rank, count, dtype)), put(np.zeros(count, dtype))
        comm.all_reduce(own, total)
        comm.all_reduce_in_place(own)
        return get(own).tobytes(), get(total).tobytes()

    a, b, c = (terms(rank, count, dtype) for rank in range(3))
    assert on_ranks(3, work) == [(((a + b) + c).tobytes(),) * 2] * 3


@pytest.mark.parametrize("blocks", [True, False])
def test_each_collective(on_ranks, library, blocks):
    put, get = library
    rows, counts = np.arange(18.0).reshape(3, 6) ** 2 % 11, [1, 3, 2]

    def work(comm):
        me, own = comm.rank, rows[comm.rank]
        chunk = slice(sum(counts[:me]), sum(counts[: me + 1]))

        def check(name, given, expected, *arguments):
            output = None if expected is None else put(np.full(np.shape(expected), -1.0))
            call = getattr(comm if blocks else comm.start, name)
            request = call(None if given is None else put(given), output, *arguments)
            assert request is None if blocks else request.wait() is None and request.test()
            assert expected is None or np.array_equal(get(output), expected), name

        check("all_reduce", own, rows.max(0), " MAX ")
        check("reduce", own, rows.prod(0) if me == 1 else None, "prod", 1)
        check("reduce_scatter", own, rows.sum(0)[2 * me : 2 * me + 2])
        check("reduce_scatter", own, rows.min(0)[chunk], counts, "min")
        check("scan", own, rows.cumsum(0)[me])
        check("exclusive_scan", own, rows.cumsum(0)[me - 1] if me else np.full(6, -1.0))
        check("broadcast", own if me == 2 else None, rows[2], 2)
        check("all_gather", own, rows)
        check("all_gather", rows[0, chunk], rows[0], counts)
        check("gather", own, rows if me == 0 else None)
        check("gather", rows[0, chunk], rows[0] if me == 2 else None, counts, 2)
        check("scatter", rows if me == 0 else None, own)
        check("scatter", own if me == 1 else None, rows[1, chunk], counts, 1)
        check("all_to_all", own, rows[:, 2 * me : 2 * me + 2])
        check("all_to_all", own, rows[:, chunk], counts, [counts[me]] * 3)
        comm.barrier() if blocks else comm.start.barrier().wait()

    on_ranks(3, work)


def test_one_thread_drives_several_ranks_whose_calls_own_their_arrays():
    ranks = Communicator.threads(3, rule="exact")
    inputs, outputs = [np.array([term]) for term in (1e300, 1.0, -1e300)], np.zeros((3, 1))
    first = weakref.ref(inputs[0])
    requests = [ranks[0].start.all_reduce(inputs.pop(0), outputs[0])]
    gc.collect()
    assert first() is not None and not requests[0].test()
    requests += [comm.start.all_reduce(inputs.pop(0), outputs[comm.rank]) for comm in ranks[1:]]
    for request in requests:
        request.wait()
    assert outputs.ravel().tolist() == [1.0] * 3 and first() is None


def test_grids_axes_and_splits(on_ranks):
    def work(comm):
        own = np.array(comm.rank)
        comm.along([1]).all_reduce(own, own)
        odd = comm.split(comm.rank % 2 or None, -comm.rank)
        return comm.grid, comm.with_grid("3x2").grid, int(own), odd and odd.rank

    expected = [((2, 3), (3, 2), 3 if rank < 3 else 12, (5 - rank) // 2 if rank % 2 else None) for rank in range(6)]
    assert on_ranks(6, work, procs=(2, 3)) == expected


def test_truths_and_plain_buffers(on_ranks):
    def work(comm):
        flags, text = np.array([comm.rank == 1, False]), bytearray(2)
        comm.all_reduce_in_place(flags, "logical-or")
        comm.all_gather(b"ab"[comm.rank :][:1], text)
        return flags.tolist(), text

    assert on_ranks(2, work) == [([True, False], b"ab")] * 2
