// The three sums of docs/lattice.md, on a 4-D processor grid.
//
//   mpicc lattice.c $(pkg-config --cflags --libs ringfold) && mpirun -n 6 ./a.out
#include <complex.h>
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>

enum { SITES = 1000, COUNT = 7 };

static void check(int status) {
  if (status == RINGFOLD_SUCCESS) return;
  fprintf(stderr, "%s\n", ringfold_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  int rank, size, procs[4] = {0};
  MPI_Comm cartesian;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 4, procs);
  MPI_Cart_create(MPI_COMM_WORLD, 4, procs, (int[]){1, 1, 1, 1}, 0, &cartesian);

  ringfold_comm *comm, *slice;
  check(ringfold_comm_from_mpi(cartesian, &comm));
  check(ringfold_comm_along(comm, 3, (int[]){0, 1, 2}, &slice));

  // In place of a hand-written ring; and the same without the time axis.
  double complex all[COUNT], in_slice[COUNT];
  for (int i = 0; i < COUNT; i++) all[i] = in_slice[i] = i + I;
  check(ringfold_allreduce(comm, RINGFOLD_IN_PLACE, all, COUNT, RINGFOLD_COMPLEX_DOUBLE, RINGFOLD_SUM));
  check(ringfold_allreduce(slice, RINGFOLD_IN_PLACE, in_slice, COUNT, RINGFOLD_COMPLEX_DOUBLE, RINGFOLD_SUM));

  // A dot product that is the same on any number of ranks.
  double complex x[SITES], y[SITES], dot;
  size_t own = 0;
  for (int site = rank; site < SITES; site += size, own++) x[own] = 1.0 / (site + 1) + I, y[own] = 0.1 * site;
  check(ringfold_exact_dot(comm, x, y, &dot, own, RINGFOLD_COMPLEX_DOUBLE));
  if (rank == 0) printf("x . y = %.17g%+.17gi\n", creal(dot), cimag(dot));

  check(ringfold_comm_free(&slice));
  check(ringfold_comm_free(&comm));
  MPI_Finalize();
  return all[1] != size * (1 + I) || in_slice[1] != size / procs[3] * (1 + I);
}
