"""Fast, bitwise reproducible collectives on NumPy, CuPy and PyTorch arrays.

from mpi4py import MPI
import ringfold

comm = ringfold.Communicator.from_mpi4py(MPI.COMM_WORLD)
comm.all_reduce_in_place(field)
product = comm.dot(x, y)  # the same bits on any number of ranks
"""

from ._native import (
    Accumulator,
    Collectives,
    Communicator,
    Error,
    Halo,
    Part,
    Partition,
    Registration,
    Request,
    Spread,
    Terms,
    Transfer,
    __version__,
)

__all__ = [
    "Accumulator",
    "Collectives",
    "Communicator",
    "Error",
    "Halo",
    "Part",
    "Partition",
    "Registration",
    "Request",
    "Spread",
    "Terms",
    "Transfer",
    "__version__",
]
