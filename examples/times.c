// Times calls of the C API on all ranks of a job, beside what a program would do with MPI alone.
//
//   mpicc -O3 -march=native times.c $(pkg-config --cflags --libs ringfold) -o times && mpirun -n 2 ./times
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST = 1 << 20, ROUNDS = 9, DOUBLE = RINGFOLD_DOUBLE };
static double r[LONGEST], u[LONGEST], w[LONGEST], results[LONGEST];
static ringfold_comm *comm;
static ringfold_op own_op;
static MPI_Op mpi_op;

static void check(int status) {
  if (status != RINGFOLD_SUCCESS) fprintf(stderr, "%s\n", ringfold_last_error()), MPI_Abort(MPI_COMM_WORLD, 1);
}

static int add(const void *left, void *right, size_t count, void *context) {
  for (size_t i = 0; i < count; i++) ((double *)right)[i] += ((const double *)left)[i];
  return (void)context, 0;
}

static void mpi_add(void *left, void *right, int *count, MPI_Datatype *type) { add(left, right, *count, type); }

static void all_reduce(int n) { check(ringfold_allreduce(comm, r, results, n, DOUBLE, RINGFOLD_SUM)); }
static void mpi_all_reduce(int n) { MPI_Allreduce(r, results, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void started(int n) {
  ringfold_request *request;
  check(ringfold_iallreduce(comm, r, results, n, DOUBLE, RINGFOLD_SUM, &request) || ringfold_wait(&request));
}

static void mpi_started(int n) {
  MPI_Request request;
  MPI_Iallreduce(r, results, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void custom(int n) { check(ringfold_allreduce(comm, r, results, n, DOUBLE, own_op)); }
static void mpi_custom(int n) { MPI_Allreduce(r, results, n, MPI_DOUBLE, mpi_op, MPI_COMM_WORLD); }

static double plain_dot(const double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

static void dot(int n) { check(ringfold_exact_dot(comm, r, u, results, n, DOUBLE)); }
static void mpi_dot(int n) { MPI_Allreduce((double[]){plain_dot(r, u, n)}, results, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void totals(int n) {
  ringfold_terms terms[] = {{RINGFOLD_TOTAL_DOT, r, u}, {RINGFOLD_TOTAL_DOT, w, u}, {RINGFOLD_TOTAL_NORM2, r, NULL}};
  check(ringfold_exact_totals(comm, 3, terms, results, n, DOUBLE));
}

static void mpi_totals(int n) {
  double own[] = {plain_dot(r, u, n), plain_dot(w, u, n), plain_dot(r, r, n)};
  MPI_Allreduce(own, results, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static int compare(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// The median round's.
static double microseconds(void (*call)(int), int n) {
  double times[ROUNDS];
  int repeats = 2 + 5000000 / (n + 500);
  for (int round = 0; round < ROUNDS; round++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < repeats; i++) call(n);
    times[round] = (MPI_Wtime() - start) / repeats * 1e6;
  }
  qsort(times, ROUNDS, sizeof *times, compare);
  return times[ROUNDS / 2];
}

int main(void) {
  const struct { const char *name; void (*ours)(int), (*theirs)(int); } calls[] = {
      {"all-reduce", all_reduce, mpi_all_reduce}, {"start and wait", started, mpi_started},
      {"all-reduce, own op", custom, mpi_custom}, {"exact dot product", dot, mpi_dot},
      {"three exact totals", totals, mpi_totals}};
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Op_create(mpi_add, 0, &mpi_op);
  check(ringfold_comm_from_mpi(MPI_COMM_WORLD, &comm) || ringfold_op_create(add, NULL, sizeof(double), &own_op));
  for (int i = 0; i < LONGEST; i++) r[i] = drand48() - 0.5, u[i] = drand48() - 0.5, w[i] = drand48() - 0.5;
  for (size_t k = 0; k < sizeof calls / sizeof *calls; k++)
    for (int n = 1; n <= LONGEST; n *= 32) {
      double ours = microseconds(calls[k].ours, n), theirs = microseconds(calls[k].theirs, n);
      if (rank == 0) printf("%-20s %8d doubles: %9.2f us, MPI %9.2f\n", calls[k].name, n, ours, theirs);
    }
  check(ringfold_op_free(&own_op) || ringfold_comm_free(&comm));
  MPI_Op_free(&mpi_op);
  MPI_Finalize();
}
