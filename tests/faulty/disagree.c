/* disagree ODD: in each case, rank ODD of four makes another call than the rest. Some rank must
 * print both, and the communicator must fail on all, for good, while the world goes on working. */
#include "common.h"

#include <sys/mman.h>

#include "calls.h"

/* The ints in 1 MiB. The drop-in reduces that much at a time with a user op, and moves 8 MiB. */
enum { MIB = 1 << 18 };

static const struct {
  const char *name;
  Call usual, odd;
} cases[] = {
    {"count", {ALLREDUCE, 3, "(3 x i32"}, {ALLREDUCE, 4, "(4 x i32"}},
    {"no elements", {ALLREDUCE, 3, "(3 x"}, {ALLREDUCE, 0, "(0 x"}},
    {"long among short", {ALLREDUCE, 1, "(1 x"}, {ALLREDUCE, MIB, "(262144 x"}},
    {"short among long", {ALLREDUCE, MIB, "(262144 x"}, {ALLREDUCE, 1, "(1 x"}},
    {"long counts", {ALLREDUCE, MIB, "(262144 x"}, {ALLREDUCE, MIB + 1, "(262145 x"}},
    {"scan", {SCAN, 3, "(3 x"}, {SCAN, 2, "(2 x"}},
    {"chunks", {REDUCE_SCATTER, 3, "(12 x"}, {REDUCE_SCATTER, 5, "(20 x"}},
    {"type", {ALLREDUCE, 3, "i32"}, {ALLREDUCE, 3, "f32", .type = FLOAT}},
    {"a type without data",
     {ALLREDUCE, 3, "(1 x 12 bytes", .op = USER}, {ALLREDUCE, 3, "(0 x", 0, EMPTY, USER}},
    {"op", {ALLREDUCE, 3, "sum"}, {ALLREDUCE, 3, "max", .op = MAX}},
    {"user op", {ALLREDUCE, 3, "sum"}, {ALLREDUCE, 3, "custom op", .op = USER}},
    {"op without a kernel",
     {ALLREDUCE, 3, "min", 0, LONG_DOUBLE, MIN}, {ALLREDUCE, 3, "max", 0, LONG_DOUBLE, MAX}},
    {"root of a reduce", {REDUCE, 3, "root 0", 0}, {REDUCE, 3, "root 2", 2}},
    {"root of a broadcast", {BCAST, 3, "root 0", 0}, {BCAST, 3, "root 1", 1}},
    {"collective", {ALLREDUCE, 3, "reduce("}, {BCAST, 3, "broadcast("}},
    {"broadcast", {BCAST, 3, "(12 bytes"}, {BCAST, 2, "(8 bytes"}},
    {"empty broadcast", {BCAST, 3, "(12 bytes"}, {BCAST, 0, "(0 bytes"}},
    {"long broadcast", {BCAST, MIB, "(1048576 bytes"}, {BCAST, 1, "(4 bytes"}},
    {"holes", {BCAST, 5, "(20 bytes"}, {BCAST, 4, "(16 bytes", .type = HOLED}},
    {"all-gather", {ALLGATHER, 3, "(48 bytes"}, {ALLGATHER, 2, "(32 bytes"}},
    {"all-gatherv", {ALLGATHERV, 3, "(48 bytes"}, {ALLGATHERV, 2, "(32 bytes"}},
    {"gather", {GATHER, 3, "(48 bytes"}, {GATHER, 4, "(64 bytes"}},
    {"scatter", {SCATTER, 3, "(48 bytes"}, {SCATTER, 2, "(32 bytes"}},
    {"gatherv", {GATHERV, 3, "(12 bytes"}, {GATHERV, MIB, "(1048576 bytes"}},
    {"empty gatherv", {GATHERV, 3, "(12 bytes"}, {GATHERV, 0, "(0 bytes"}},
    {"scatterv", {SCATTERV, MIB, "(1048576 bytes"}, {SCATTERV, 2, "(8 bytes", .type = HOLED}},
    {"all-to-all", {ALLTOALL, 3, "(48 bytes"}, {ALLTOALL, 2, "(32 bytes"}},
    {"long all-to-all", {ALLTOALL, MIB, "(4194304 bytes"}, {ALLTOALL, 1, "(16 bytes"}},
    {"all-to-allv", {ALLTOALLV, 3, "all-to-all"}, {ALLTOALLV, 2, "all-to-all"}},
    {"barrier", {BARRIER, 0, "barrier("}, {ALLTOALL, 1, "all-to-all("}},
    {"one batch or two", {BCAST, 8 * MIB, "(8388608 bytes"}, {BCAST, 16 * MIB, "(16777216 bytes"}},
    {"batches of a gather",
     {GATHER, 4 * MIB, "(16777216 bytes"}, {GATHER, 6 * MIB, "(25165824 bytes"}},
    {"batches of a scatter",
     {SCATTER, 6 * MIB, "(25165824 bytes"}, {SCATTER, 4 * MIB, "(16777216 bytes", .type = HOLED}},
    {"batches of an all-gatherv",
     {ALLGATHERV, 2 * MIB, "(8388608 bytes"}, {ALLGATHERV, 4 * MIB, "(16777216 bytes"}},
    {"batches of a user op",
     {ALLREDUCE, MIB, "(262144 x", 0, TWINS, USER}, {ALLREDUCE, MIB / 2, "(131072 x", 0, TWINS, USER}},
    {"whole vectors of a user op",
     {ALLREDUCE, 2 * MIB, "2097152 bytes", .op = USER}, {ALLREDUCE, MIB, "1048576 bytes", .op = USER}},
    {"batches of pairs",
     {REDUCE, 100000, "(100000 x", 0, PAIR, MAXLOC}, {REDUCE, 200000, "(200000 x", 0, PAIR, MAXLOC}},
    /* The refused rank's next call is just like the one that the others are in. */
    {"a refusal", {ALLREDUCE, 1, "#1 "}, {ALLREDUCE, -1, "ranks disagree"}},
};

/* Takes stderr over, and gives the descriptor that it had. */
static int listen_in(void) {
  int original = dup(STDERR_FILENO), file = memfd_create("stderr", 0);
  dup2(file, STDERR_FILENO), close(file);
  return original;
}

/* Hands stderr back, and says whether any rank wrote both texts to it meanwhile. */
static bool any_rank_said(int original, const char *one, const char *other) {
  char said[4096] = "";
  CHECK(pread(STDERR_FILENO, said, sizeof said - 1, 0) >= 0);
  dup2(original, STDERR_FILENO), close(original);
  int both = strstr(said, one) && strstr(said, other);
  MPI_Allreduce(MPI_IN_PLACE, &both, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  if (!both) fputs(said, stderr);
  return both;
}

static void calls_differ(Call usual, Call odd, bool is_odd) {
  MPI_Comm comm = duplicate(MPI_ERRORS_RETURN);
  CHECK(works(comm));
  MPI_Barrier(MPI_COMM_WORLD);
  int original = listen_in(), code = make_guarded(is_odd ? odd : usual, is_odd ? 0x22 : 0, comm);
  CHECK(code != MPI_SUCCESS || usual.collective != ALLREDUCE || is_odd);
  CHECK(any_rank_said(original, usual.text, odd.text));
  CHECK(!works(comm));
  MPI_Comm_free(&comm);
}

static void grids_differ(bool is_odd) {
  MPI_Comm comm;
  int class, sum = 1, *extents = is_odd ? (int[]){4, 1} : (int[]){2, 2};
  MPI_Cart_create(MPI_COMM_WORLD, 2, extents, (int[]){0, 0}, false, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int original = listen_in();
  MPI_Error_class(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm), &class);
  CHECK(class == MPI_ERR_NOT_SAME && sum == 1);
  CHECK(any_rank_said(original, "grid 4.1", "grid 2.2"));
  CHECK(!works(comm));
  MPI_Comm_free(&comm);
}

static int refuse_and_go_on(MPI_Comm comm, int key, void *is_odd, void *state) {
  if (*(bool *)is_odd) CALL(Bcast, bcast, NULL, -1, MPI_INT, 0, comm);
  CHECK(!works(comm));
  return MPI_SUCCESS;
}

/* The program's attribute is older than ringfold's, so its callback may run after that one's. */
static void refusal_while_freeing(bool is_odd) {
  int key;
  MPI_Comm comm = duplicate(MPI_ERRORS_RETURN);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, refuse_and_go_on, &key, NULL);
  MPI_Comm_set_attr(comm, key, &is_odd);
  CHECK(works(comm));
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Comm_free(&comm), MPI_Comm_free_keyval(&key);
}

int main(int argc, char **argv) {
  start(MPI_THREAD_SINGLE);
  bool is_odd = rank == atoi(argv[1]);
  subject = "Cartesian topology";
  grids_differ(is_odd);
  subject = "a refusal in a callback of MPI_Comm_free";
  refusal_while_freeing(is_odd);
  FOR(i, LENGTH(cases)) {
    subject = cases[i].name;
    calls_differ(cases[i].usual, cases[i].odd, is_odd);
  }
  return finish();
}
