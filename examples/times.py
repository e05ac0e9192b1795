"""Times short calls, in microseconds, beside mpi4py's own: mpirun -n 2 python times.py"""

from collections.abc import Callable
from statistics import median
from timeit import repeat

import numpy as np
from mpi4py import MPI
from ringfold import Communicator

CALLS = 20_000


def main() -> None:
    world = MPI.COMM_WORLD
    comm = Communicator.from_mpi4py(world)
    x, y = np.ones(1), np.ones(1)
    calls: dict[str, Callable[[], object]] = {
        "all_reduce": lambda: comm.all_reduce(x, y),
        "mpi4py's Allreduce": lambda: world.Allreduce(x, y),
        "start and wait": lambda: comm.start.all_reduce(x, y).wait(),
        "mpi4py's Iallreduce and Wait": lambda: world.Iallreduce(x, y).Wait(),
        "dot": lambda: comm.dot(x, y),
        "barrier": comm.barrier,
        "mpi4py's Barrier": world.Barrier,
    }
    for name, call in calls.items():
        time = median(repeat(call, number=CALLS, repeat=7)) / CALLS * 1e6
        if comm.rank == 0:
            print(f"{name:30}{time:6.2f}")


if __name__ == "__main__":
    main()
