/* Each rank prints a digest of some sums, and whether it has ringfold's shared memory. QUIRK may be:
 *   killed      each rank then kills itself
 *   undumpable  each rank is so from the start
 *   late        rank 1 turns undumpable after set-up, and others wait long enough to ask after it
 *   headless    rank 1 is as late, and its first thread has exited */
#include "common.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/prctl.h>

enum { LONGEST = 100000 };

static const char *quirk;
static FILE *maps;

static bool shares_memory(void) {
  char line[512];
  bool found = false;
  while (fgets(line, sizeof line, maps)) found |= strstr(line, "memfd:ringfold") != NULL;
  return found;
}

static void *sum_and_exit(void *is_late) {
  static union { double value; uint64_t bits; } sums[LONGEST];
  uint64_t digest = 0;
  if (is_late) usleep(2500 * 1000);
  for (int count = 1; count <= LONGEST; count *= 10) {
    FOR(i, count) sums[i].value = 1.0 / (3 + i + 7 * rank);
    MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    FOR(i, count) digest = digest * 31 + sums[i].bits;
  }
  printf("%016lx %s\n", digest, shares_memory() ? "shared" : "unshared");
  if (is(quirk, "killed")) works(MPI_COMM_WORLD), raise(SIGKILL);
  exit(MPI_Finalize());
}

int main(void) {
  pthread_t heir;
  quirk = getenv("QUIRK") ? getenv("QUIRK") : "";
  /* There may be no descriptor to spare later. */
  maps = fopen("/proc/self/maps", "r");
  if (is(quirk, "undumpable")) prctl(PR_SET_DUMPABLE, 0);
  start(is(quirk, "headless") ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE);
  if (rank == 1 && is(quirk, "late")) prctl(PR_SET_DUMPABLE, 0), sum_and_exit("late");
  if (rank == 1 && is(quirk, "headless"))
    pthread_create(&heir, NULL, sum_and_exit, "late"), pthread_exit(NULL);
  sum_and_exit(NULL);
}
