import numpy as np
import pytest
from ringfold import Halo, Partition, Spread, Transfer

WHOLE = np.arange(5 * 7 * 3, dtype=np.float32).reshape(5, 7, 3)


@pytest.mark.parametrize("spread", [Spread.blocked(1), Spread.cyclic(1), Spread.cyclic(1, 2)])
def test_scatter_and_gather(on_ranks, library, spread):
    (put, get), partition = library, Partition((2, 3), [(5, Spread.blocked(0)), (7, spread)])

    def work(comm):
        part = partition.part(comm.rank)
        own, again = put(np.zeros((*part.extents, 3), np.float32)), put(np.zeros_like(WHOLE))
        Transfer.scatter(comm, partition, 4).run(put(WHOLE) if comm.rank == 4 else None, own)
        assert np.array_equal(get(own), WHOLE[np.ix_(*part.indices)])
        assert partition.locate([indices[0] for indices in part.indices]) == (comm.rank, 0)
        Transfer.gather(comm, partition).start(own, again).wait()
        assert np.array_equal(get(again), WHOLE * (comm.rank == 0))

    on_ranks(6, work)


def test_a_halo_serves_sites_of_any_size(on_ranks, library):
    (put, get), partition = library, Partition.blocked("2.3", [5, 7])
    halo = Halo(partition, [1, 2], [True, True], corners=True)

    def work(comm):
        (rows, columns), exchange = partition.part(comm.rank).indices, Transfer.halo(comm, halo)
        reach = np.ix_(np.arange(rows[0] - 1, rows[-1] + 2) % 5, np.arange(columns[0] - 2, columns[-1] + 3) % 7)
        for whole in (WHOLE, WHOLE[..., 0].astype(np.int8)):
            own = whole[np.ix_(rows, columns)]
            padded = np.zeros(halo.padded_extents(comm.rank) + whole.shape[2:], whole.dtype)
            apart = put(padded)
            padded[1:-1, 2:-2] = own
            in_place = put(padded)
            exchange.run(put(own), apart), exchange.start(None, in_place).wait()
            assert np.array_equal(get(apart), whole[reach]) and np.array_equal(get(in_place), whole[reach])

    on_ranks(6, work)
