"""Conjugate gradient for a complex field on a 4-D lattice. It prints what the Rust example prints, on any grid.

python cg.py --lattice 8.8.8.12 --mpi 1.1.2.3                # ranks are threads
mpirun -n 6 python cg.py --lattice 8.8.8.12 --mpi 1.1.2.3
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from math import prod, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ringfold import Communicator, Halo, Partition, Transfer

Field = NDArray[np.complex128]
Words = NDArray[np.uint64]

MASS, TOLERANCE, MOST_ITERATIONS = 0.1, 1e-12, 10_000


class Laplacian:
    """One rank's rows of m² − ∇², where each hop to a neighbouring site picks up the phase of a link."""

    def __init__(self, comm: Communicator, lattice: Partition) -> None:
        halo = Halo(lattice, [1] * 4, [True] * 4)
        self.exchange = Transfer.halo(comm, halo)
        self.padded = np.zeros(halo.padded_extents(comm.rank), np.complex128)
        self.links = np.zeros((*self.padded.shape, 4), np.complex128)
        z = np.stack([1 + noise(lattice, comm.rank, mu) for mu in range(4)], axis=-1)
        length = np.sqrt(z.real * z.real + z.imag * z.imag)
        self.exchange.run(joined(z.real / length, z.imag / length), self.links)

    def apply(self, field: Field) -> Field:
        self.exchange.run(field, self.padded)
        image = scaled(MASS * MASS + 8, field)
        for mu in range(4):
            here, ahead, behind = (shifted(mu, step) for step in (0, 1, -1))
            link = self.links[..., mu]
            image -= times(link[here], self.padded[ahead]) + times(link[behind].conj(), self.padded[behind])
        return image


def solve(comm: Communicator, extents: list[int]) -> None:
    """One rank's part of the work."""
    with comm:
        lattice = Partition.blocked(comm.grid, extents)
        operator, source = Laplacian(comm, lattice), noise(lattice, comm.rank, 4)
        solution, residual, direction = np.zeros_like(source), source.copy(), source.copy()
        norm2 = source_norm2 = comm.norm2(source)
        history = [1.0]
        while history[-1] > TOLERANCE and len(history) <= MOST_ITERATIONS:
            image = operator.apply(direction)
            step = norm2 / comm.dot(direction, image).real
            solution += scaled(step, direction)
            residual -= scaled(step, image)
            previous, norm2 = norm2, comm.norm2(residual)
            direction = residual + scaled(norm2 / previous, direction)
            history.append(sqrt(norm2 / source_norm2))
        true_residual = sqrt(comm.norm2(operator.apply(solution) - source) / source_norm2)

        whole = np.empty(extents if comm.rank == 0 else 0, np.complex128)
        Transfer.gather(comm, lattice).run(solution, whole)
        if comm.rank == 0:
            for iteration, relative in enumerate(history):
                print(f"iteration {iteration:4}: residual {spelt(relative)}")
            words = whole.ravel().view(np.uint64)
            digest = np.bitwise_xor.reduce(mix(words ^ mix(np.arange(words.size, dtype=np.uint64))))
            print(f"true residual {spelt(true_residual)}\nsolution's digest {digest:016x}")


def times(a: Field, b: Field) -> Field:
    """NumPy's own complex product may be fused, so its bits depend on the processor."""
    return joined(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def scaled(factor: float, field: Field) -> Field:
    return (factor * field.view(np.float64)).view(np.complex128)


def joined(real: NDArray[Any], imaginary: NDArray[Any]) -> Field:
    return np.stack([real, imaginary], axis=-1).view(np.complex128)[..., 0]


def shifted(mu: int, step: int) -> tuple[slice, ...]:
    """The sites of a padded part that are `step` along dimension `mu` from the rank's own."""
    return tuple(slice(1 + step * (nu == mu), step * (nu == mu) - 1 or None) for nu in range(4))


def noise(lattice: Partition, rank: int, stream: int) -> Field:
    """Random numbers in the unit square round 0 that depend only on a site's global index and a `stream`."""
    bits = np.full(1, stream, np.uint64)
    for position in np.ix_(*lattice.part(rank).indices):
        bits = mix(bits) ^ position.astype(np.uint64)
    return (mix(bits)[..., None].view(np.int32) / 2.0**32).view(np.complex128)[..., 0]


def mix(bits: Words) -> Words:
    """A step of SplitMix64."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def spelt(number: float) -> str:
    """As Rust does it."""
    digits, exponent = f"{number:.16e}".split("e")
    return f"{digits}e{int(exponent)}"


def four_extents(text: str) -> list[int]:
    extents = text.replace("x", ".").replace(",", ".").split(".")
    if len(extents) != 4 or not all(extent.strip().isdecimal() and int(extent) for extent in extents):
        raise argparse.ArgumentTypeError("give four extents above 0, as in 8.8.8.12")
    return [int(extent) for extent in extents]


def main() -> None:
    parser = argparse.ArgumentParser(description="Solves (m² − ∇²)x = b in a random U(1) gauge field.")
    parser.add_argument("--lattice", type=four_extents, default="8.8.8.12", help="sites along each dimension")
    parser.add_argument("--mpi", type=four_extents, default="1.1.1.1", help="ranks along each of them")
    problem = parser.parse_args()
    if {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} & os.environ.keys():
        from mpi4py import MPI

        solve(Communicator.from_mpi4py(MPI.COMM_WORLD, procs=problem.mpi), problem.lattice)
    else:
        ranks = Communicator.threads(prod(problem.mpi), procs=problem.mpi)
        with ThreadPoolExecutor(len(ranks)) as pool:
            list(pool.map(solve, ranks, [problem.lattice] * len(ranks)))


if __name__ == "__main__":
    main()
