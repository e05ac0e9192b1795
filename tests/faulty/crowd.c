/* Ranks send long chunks on many communicators to a root that is late, so that their pools fill. The
 * root prints how much of ringfold's shared memory it has mapped, and in how many descriptors. */
#include "common.h"

#include <fcntl.h>

enum { CHUNK = 250000, COMMUNICATORS = 8 };

static long mapped_mib(void) {
  char line[512];
  unsigned long start, end, bytes = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "memfd:ringfold") && sscanf(line, "%lx-%lx", &start, &end) == 2)
      bytes += end - start;
  return fclose(maps), bytes >> 20;
}

static int descriptors(void) {
  int count = 0;
  FOR(descriptor, 1024) {
    if (!is_ringfolds(descriptor)) continue;
    CHECK(fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
    count++;
  }
  return count;
}

int main(void) {
  static int chunk[CHUNK];
  start(MPI_THREAD_SINGLE);
  MPI_Comm comms[COMMUNICATORS];
  int *all = malloc(ranks * sizeof chunk), counts[ranks], places[ranks];
  FOR(i, ranks) counts[i] = CHUNK, places[i] = i * CHUNK;
  FOR(call, COMMUNICATORS) works(comms[call] = duplicate(MPI_ERRORS_ARE_FATAL));
  if (rank == 0) sleep(2);
  FOR(call, COMMUNICATORS) {
    FOR(i, CHUNK) chunk[i] = (rank * CHUNK + i) ^ call;
    MPI_Gatherv(chunk, CHUNK, MPI_INT, all, counts, places, MPI_INT, 0, comms[call]);
    if (rank == 0) FOR(i, ranks * CHUNK) CHECK(all[i] == (i ^ call));
  }
  if (rank == 0) printf("mapped %ld %d\n", mapped_mib(), descriptors());
  return finish();
}
