/* Prints the largest footprint of any rank, in KiB, with 1,500 live communicators and a long
 * vector: its proportional set size, plus whatever it used at its peak and has given back since.
 * With the argument "idle" it reduces nothing, which is the baseline. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMMUNICATORS = 1500, LONG = 6 << 20 };

static long kibibytes(const char *path, const char *field) {
  char line[256];
  FILE *file = fopen(path, "r");
  while (file && fgets(line, sizeof line, file))
    if (!strncmp(line, field, strlen(field))) return fclose(file), atol(line + strlen(field));
  return MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  static MPI_Comm comms[COMMUNICATORS];
  static double x[LONG];
  int rank, busy = strcmp(argv[1], "idle");
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int i = 0; i < LONG; i++) x[i] = rank;
  for (int c = 0; c < COMMUNICATORS; c++) {
    int count = c % 500 == 499 ? LONG : c % 10 ? 1 + c % 7 : 20000;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[c]);
    if (busy) MPI_Allreduce(MPI_IN_PLACE, x, count, MPI_DOUBLE, MPI_MIN, comms[c]);
  }
  if (busy) MPI_Allreduce(MPI_IN_PLACE, x, LONG / 2, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);

  long now = kibibytes("/proc/self/status", "VmRSS:");
  long peak = kibibytes("/proc/self/status", "VmHWM:");
  long footprint = kibibytes("/proc/self/smaps_rollup", "Pss:") + peak - now, largest;
  MPI_Reduce(&footprint, &largest, 1, MPI_LONG, MPI_MAX, 0, MPI_COMM_WORLD);
  if (rank == 0) printf("%ld\n", largest);
  MPI_Finalize();
  return busy && x[LONG - 1] != 0;
}
