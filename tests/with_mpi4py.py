"""Python loads MPI privately, out of the preload chain's sight. Three all-reduces are to be
served, one is to fail, and one is to be passed on."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD


def reduced(comm, values, op=MPI.SUM):
    result = array("d", [0] * len(values))
    comm.Allreduce(array("d", values), result, op)
    return result.tolist()


def keep_left(left, right, _datatype):
    right[:] = left


assert reduced(world, [1, 0.5]) == [world.size, world.size / 2]
assert reduced(world, [world.rank] * 70_000, MPI.MAX) == [world.size - 1] * 70_000
assert reduced(world, [world.rank + 7], MPI.Op.Create(keep_left)) == [7]

try:
    reduced(world, [1], MPI.BAND)
    raise AssertionError("MPI_BAND was accepted for doubles")
except MPI.Exception as error:
    assert error.Get_error_class() == MPI.ERR_OP

first = world.rank == 0
bridge = world.Split(first).Create_intercomm(0, world, int(first))
assert reduced(bridge, [1]) == [world.size - 1 if first else 1]

# A wheel takes the large-count form of a call wherever it finds one.
ranks = array("i", [0] * world.size)
places = list(reversed(range(world.size)))
world.Iallgatherv(array("i", [world.rank]), [ranks, [1] * world.size, places, MPI.INT]).Wait()
assert ranks.tolist() == places
