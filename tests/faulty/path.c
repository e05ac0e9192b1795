/* path [killed]: each rank prints a digest of some sums, and whether it has ringfold's shared
 * memory. Then it may kill itself. */
#include "common.h"

#include <stdint.h>

enum { LONGEST = 100000 };

static bool shares_memory(FILE *maps) {
  char line[512];
  bool found = false;
  while (fgets(line, sizeof line, maps)) found |= strstr(line, "memfd:ringfold") != NULL;
  return found;
}

int main(int argc, char **argv) {
  static union { double value; uint64_t bits; } sums[LONGEST];
  uint64_t digest = 0;
  /* There may be no descriptor to spare later. */
  FILE *maps = fopen("/proc/self/maps", "r");
  start(MPI_THREAD_SINGLE);
  for (int count = 1; count <= LONGEST; count *= 10) {
    FOR(i, count) sums[i].value = 1.0 / (3 + i + 7 * rank);
    MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    FOR(i, count) digest = digest * 31 + sums[i].bits;
  }
  printf("%016lx %s\n", digest, shares_memory(maps) ? "shared" : "unshared");
  if (argc > 1) works(MPI_COMM_WORLD), raise(SIGKILL);
  MPI_Finalize();
}
