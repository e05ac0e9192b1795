// An energy with the same bits on any number of ranks and threads.
//
//   mpicc -fopenmp energy.c $(pkg-config --cflags --libs ringfold) && mpirun -n 3 ./a.out
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>

enum { SITES = 100000 };

#pragma omp declare reduction(merge : ringfold_accumulator : \
    ringfold_accumulator_merge(&omp_out, &omp_in)) initializer(ringfold_accumulator_init(&omp_priv))

// The exact sum over the sites first, first + stride, ...
static ringfold_accumulator energy_of(int first, int stride) {
  ringfold_accumulator sum;
  ringfold_accumulator_init(&sum);
#pragma omp parallel for reduction(merge : sum)
  for (int site = first; site < SITES; site += stride)
    ringfold_accumulator_add_product(&sum, 1.0 / (site + 1), site % 2 ? -0.1 : 0.1);
  return sum;
}

int main(void) {
  int provided, rank, ranks;
  ringfold_comm *comm;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  double energy, on_one_rank;
  ringfold_accumulator own = energy_of(rank, ranks), all = energy_of(0, 1);
  if (ringfold_comm_from_mpi(MPI_COMM_WORLD, &comm) || ringfold_accumulator_allreduce(comm, &own, 1)) {
    fprintf(stderr, "%s\n", ringfold_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  ringfold_accumulator_round(&own, &energy, RINGFOLD_DOUBLE);
  ringfold_accumulator_round(&all, &on_one_rank, RINGFOLD_DOUBLE);
  if (rank == 0) printf("the energy is %a\n", energy);

  ringfold_comm_free(&comm);
  MPI_Finalize();
  return energy != on_one_rank;
}
