/* Finds the functions of MPI 4 as mpi4py's wheel does, by name at run time. Where a call is
 * passed on to an MPI without them, the drop-in must find another form. */
#include "support/suite.h"

typedef int Function();
#define CALL(name, ...) ((Function *)dlsym(RTLD_DEFAULT, name))(__VA_ARGS__)
#define JUNK ((int64_t *)8)

static void lists_are_wide(void) {
  int64_t counts[ranks], places[ranks];
  int own[2] = {rank, rank}, all[2 * ranks], sum[2];
  MPI_Request requests[2];
  FOR(r, ranks) counts[r] = 1 + r % 2, places[r] = 2 * (ranks - 1 - r), all[2 * r] = all[2 * r + 1] = -1;
  CALL("MPI_Iallgatherv_c", own, counts[rank], MPI_INT, all, counts, places, MPI_INT, MPI_COMM_WORLD,
       requests);
  int ones[2 * ranks];
  FOR(i, 2 * ranks) ones[i] = 1;
  CALL("MPI_Ireduce_scatter_c", ones, sum, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD, requests + 1);
  MPI_Waitall(2, requests, (MPI_Status[2]){0});
  FOR(r, ranks) CHECK(all[places[r]] == r && all[places[r] + 1] == (r % 2 ? r : -1));
  CHECK(sum[counts[rank] - 1] == ranks);
}

static void only_the_root_has_lists(void) {
  int64_t counts[ranks], places[ranks];
  int all[ranks], own = -1;
  MPI_Request request;
  FOR(r, ranks) counts[r] = 1, places[r] = r, all[r] = 10 * r;
  CALL("MPI_Iscatterv_c", all, rank == 1 ? counts : JUNK, rank == 1 ? places : JUNK, MPI_INT, &own,
       (int64_t)1, MPI_INT, 1, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(own == 10 * rank);
}

static void lists_are_for_the_remote_group(void) {
  MPI_Comm side, bridge;
  MPI_Request request;
  int64_t counts[ranks], places[ranks];
  int all[ranks];
  FOR(r, ranks) counts[r] = 1, places[r] = r;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &bridge);
  CALL("MPI_Igatherv_c", &rank, (int64_t)1, MPI_INT, all, rank ? JUNK : counts, rank ? JUNK : places,
       MPI_INT, rank ? 0 : MPI_ROOT, bridge, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE), passed_on += MPI_VERSION < 4;
  FOR(r, rank ? 0 : ranks - 1) CHECK(all[r] == r + 1);
  MPI_Comm_free(&bridge), MPI_Comm_free(&side);
}

static void persistent_calls_have_either_name(void) {
  const char *names[] = {"MPI_Allreduce_init", "MPI_Allreduce_init_c", "MPIX_Allreduce_init"};
  FOR(n, LENGTH(names)) {
    int one = 1, sum = 0;
    MPI_Request request;
    CALL(names[n], &one, &sum, (int64_t)1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request), MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Request_free(&request);
    CHECK(sum == ranks);
  }
}

static int raised;
static void note(MPI_Comm *comm, int *code, ...) { MPI_Error_class(*code, &raised); }

static void what_cannot_narrow_goes_to_the_handler(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Request request;
  MPI_Comm side;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &comm), MPI_Comm_free(&side);
  MPI_Comm_create_errhandler(note, &handler), MPI_Comm_set_errhandler(comm, handler);
  /* Its low half is a valid count. */
  CHECK(CALL("MPI_Ibcast_c", &rank, INT64_MIN, MPI_INT, 0, comm, &request) != MPI_SUCCESS);
  CHECK(raised == MPI_ERR_COUNT);
  MPI_Errhandler_free(&handler), MPI_Comm_free(&comm);
}

int main(void) {
  const Test tests[] = {
      TEST(lists_are_wide),                         TEST(only_the_root_has_lists),
      TEST(lists_are_for_the_remote_group),         TEST(persistent_calls_have_either_name),
      TEST(what_cannot_narrow_goes_to_the_handler),
  };
  /* An MPI 4 takes the last one's call itself, and need not check it. */
  return run_suite(tests, LENGTH(tests) - (MPI_VERSION >= 4));
}
