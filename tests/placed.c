/* Prints what tests/two-hosts compares between placements of the same ranks:
 *
 *   bits COMMUNICATOR RANK DIGEST    of all that the rank got from the collectives
 *   memory RANK INODE                of the memory that ringfold shares with it, or 0
 *
 * The communicator is the world. Given `fours`, a job of 8 ranks instead makes one of 4 for each
 * way to take its members from the two halves of the world. */
#include "support/suite.h"

enum { LONGEST = 70001 };

static FILE *report;
static uint64_t digest;
static double in[LONGEST], out[LONGEST];

static void absorb(int count) {
  FOR(i, count) {
    uint64_t bits;
    memcpy(&bits, out + i, sizeof bits);
    digest = noise(0, digest ^ bits);
  }
}

static void reduce_in_each_way(MPI_Comm comm, int me, int size, int count) {
  MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm), absorb(count);
  memcpy(out, in, count * sizeof *in);
  MPI_Allreduce(MPI_IN_PLACE, out, count, MPI_DOUBLE, MPI_SUM, comm), absorb(count);
  MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, 1, comm), absorb(me == 1 ? count : 0);
  MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, comm), absorb(count);
  int chunk = count / size;
  MPI_Reduce_scatter_block(in, out + me * chunk, chunk, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DOUBLE, out, chunk, MPI_DOUBLE, comm), absorb(size * chunk);
}

static void report_bits(MPI_Comm comm, int name) {
  int me, size, counts[] = {1, 7, 1031, LONGEST};
  MPI_Comm_rank(comm, &me), MPI_Comm_size(comm, &size);
  /* Full mantissas at unlike scales, so that another order of additions gives other bits. */
  FOR(i, LONGEST) in[i] = (int64_t)noise(me, i) * 0x1p-63 * (1 << (noise(me, i) & 7));
  digest = 0;
  FOR(c, LENGTH(counts)) reduce_in_each_way(comm, me, size, counts[c]);
  fprintf(report, "bits %d %d %016llx\n", name, me, (unsigned long long)digest);
}

static void world(void) { report_bits(MPI_COMM_WORLD, 0); }

/* Bit r of `halves` says which half gives the member of rank r. The rest make its mirror. */
static void fours(void) {
  FOR(halves, 8) {
    MPI_Comm comm;
    int name = (halves >> rank % 4 & 1) == rank / 4 ? halves : 15 - halves;
    MPI_Comm_split(MPI_COMM_WORLD, name, rank % 4, &comm);
    report_bits(comm, name);
    MPI_Comm_free(&comm);
  }
}

static void memory(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  unsigned long inode = 0;
  for (char line[4096]; maps && fgets(line, sizeof line, maps);)
    if (strstr(line, "/memfd:ringfold")) CHECK(sscanf(line, "%*s %*s %*s %*s %lu", &inode) == 1);
  CHECK(maps && fclose(maps) == 0);
  fprintf(report, "memory %d %lu\n", rank, inode);
}

int main(int argc, char **argv) {
  /* A launcher may splice the lines of different ranks. Appending to a file keeps them whole. */
  report = fopen("report", "a");
  bool in_fours = argc > 1 && !strcmp(argv[1], "fours");
  const Test tests[] = {in_fours ? (Test)TEST(fours) : (Test)TEST(world), TEST(memory)};
  return !report || run_suite(tests, LENGTH(tests)) || fclose(report);
}
