"""Run under mpirun, on 3 ranks."""

import os
import signal
import threading

import numpy as np
import pytest
from mpi4py import MPI
from ringfold import Communicator

# A job in the background starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

world = MPI.COMM_WORLD
comm = Communicator.from_mpi4py(world, rule="exact")
assert (comm.rank, comm.size, comm.rule) == (world.rank, 3, "exact")
data = np.full(100_000, [1e300, 1.0, -1e300][comm.rank])
comm.start.all_reduce_in_place(data).wait()
assert (data == 1).all() and comm.sum(data) == 300_000

with Communicator.from_mpi4py(world.Create_cart([1, 3]), transport="mpi") as torus:
    assert torus.grid == (1, 3) and torus.along([0]).norm2(data) == 100_000
with pytest.raises(TypeError, match="intracommunicator"):
    Communicator.from_mpi4py(MPI.COMM_NULL)

doomed = comm.split(0)
if comm.rank == 0:
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        doomed.barrier()
world.Barrier()

late = comm.start.barrier()
comm.barrier()
MPI.Finalize()
for call in (comm.barrier, late.wait):
    with pytest.raises(ValueError, match="finalised"):
        call()
print("ok")
