/* Non-blocking and persistent collectives, and their requests among the vendor's. */
#include <pthread.h>

#include "support/suite.h"

typedef int Function();
/* The drop-in has the persistent forms, whether or not the MPI does. */
#define INIT(name, ...) ((Function *)dlsym(RTLD_DEFAULT, "MPI_" #name "_init"))(__VA_ARGS__)
#define WORLD MPI_COMM_WORLD
#define TRIANGLE (ranks * (ranks + 1) / 2)

enum { LONG = 100000 };

static void finish(MPI_Request *request) { MPI_Wait(request, MPI_STATUS_IGNORE); }

static bool is_empty(const MPI_Status *status) {
  int count, cancelled;
  MPI_Get_count(status, MPI_BYTE, &count), MPI_Test_cancelled(status, &cancelled);
  return status->MPI_SOURCE == MPI_ANY_SOURCE && status->MPI_TAG == MPI_ANY_TAG && !count && !cancelled;
}

/* Runs a call in each form on the same hostile inputs, and compares all of the outputs. */
#define EACH_FORM(name, lower, ...)                                                             \
  FOR(form, 3) {                                                                                \
    MPI_Request request;                                                                        \
    FOR(i, len) in[i] = out[i] = (double)(int)noise(rank, i) / (1 + noise(i, rank) % 100000);   \
    if (form == 0) MPI_##name(__VA_ARGS__), memcpy(first, out, len * sizeof *out);              \
    if (form == 1) MPI_I##lower(__VA_ARGS__, &request), finish(&request);                       \
    if (form == 2) INIT(name, __VA_ARGS__, MPI_INFO_NULL, &request);                            \
    if (form == 2) MPI_Start(&request), finish(&request), MPI_Request_free(&request);           \
    CHECK(!memcmp(first, out, len * sizeof *out));                                              \
  }

static void every_form_has_the_same_bits(void) {
  MPI_Comm c;
  MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &c);
  FOR(l, 3) {
    int n = (int[]){1, 700, 40000}[l], len = n * ranks, counts[ranks], at[ranks], bytes[ranks];
    double *in = malloc(len * sizeof *in), *out = malloc(len * sizeof *in), *first = malloc(len * sizeof *in);
    MPI_Datatype t = MPI_DOUBLE, types[ranks];
    MPI_Aint wide[ranks];
    FOR(r, ranks) counts[r] = n, at[r] = (ranks - 1 - r) * n, wide[r] = bytes[r] = 8 * at[r], types[r] = t;
    EACH_FORM(Allreduce, allreduce, in, out, len, t, MPI_SUM, c)
    EACH_FORM(Reduce, reduce, in, out, len, t, MPI_SUM, 1, c)
    EACH_FORM(Reduce_scatter, reduce_scatter, MPI_IN_PLACE, out, counts, t, MPI_SUM, c)
    EACH_FORM(Reduce_scatter_block, reduce_scatter_block, in, out, n, t, MPI_SUM, c)
    EACH_FORM(Scan, scan, in, out, len, t, MPI_SUM, c)
    EACH_FORM(Exscan, exscan, MPI_IN_PLACE, out, len, t, MPI_SUM, c)
    EACH_FORM(Bcast, bcast, out, len, t, 2, c)
    EACH_FORM(Allgather, allgather, in, n, t, out, n, t, c)
    EACH_FORM(Allgatherv, allgatherv, in, n, t, out, counts, at, t, c)
    EACH_FORM(Gather, gather, in, n, t, out, n, t, 1, c)
    EACH_FORM(Gatherv, gatherv, in, n, t, out, counts, at, t, 0, c)
    EACH_FORM(Scatter, scatter, in, n, t, out, n, t, 1, c)
    EACH_FORM(Scatterv, scatterv, in, counts, at, t, out, n, t, 2, c)
    EACH_FORM(Barrier, barrier, c)
    EACH_FORM(Alltoall, alltoall, MPI_IN_PLACE, n, t, out, n, t, c)
    EACH_FORM(Alltoallv, alltoallv, in, counts, at, t, out, counts, at, t, c)
    EACH_FORM(Alltoallw, alltoallw, in, counts, bytes, types, out, counts, bytes, types, c)
    EACH_FORM(Neighbor_allgather, neighbor_allgather, in, n, t, out, n, t, c)
    EACH_FORM(Neighbor_allgatherv, neighbor_allgatherv, in, n, t, out, counts, at, t, c)
    EACH_FORM(Neighbor_alltoall, neighbor_alltoall, in, n, t, out, n, t, c)
    EACH_FORM(Neighbor_alltoallv, neighbor_alltoallv, in, counts, at, t, out, counts, at, t, c)
    EACH_FORM(Neighbor_alltoallw, neighbor_alltoallw, in, counts, wide, types, out, counts, wide, types, c)
    free(in), free(out), free(first);
  }
  MPI_Comm_free(&c);
}

typedef enum { WAIT, TEST_ONE, WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, GET_STATUS, WAYS } Way;
enum { SUM, RECEIVE, NOTHING, PERSISTENT, IDLE, SEND, BARRIER, MIXED };

/* Completes some requests, and gives their number, or MPI_UNDEFINED if none was active. */
static int complete(Way way, int turn, MPI_Request *all, int *indices, MPI_Status *statuses) {
  int flag = 1, found = 1;
  *indices = turn % MIXED;
  if (way == GET_STATUS) MPI_Request_get_status(all[*indices], &flag, statuses);
  if (way == WAIT || (way == GET_STATUS && flag)) MPI_Wait(all + *indices, statuses);
  if (way == TEST_ONE) MPI_Test(all + *indices, &flag, statuses);
  if (way == WAITALL) MPI_Waitall(MIXED, all, statuses);
  if (way == TESTALL) MPI_Testall(MIXED, all, &flag, statuses);
  if (way == WAITALL || way == TESTALL) FOR(i, found = MIXED) indices[i] = i;
  if (way == WAITANY) MPI_Waitany(MIXED, all, indices, statuses);
  if (way == TESTANY) MPI_Testany(MIXED, all, indices, &flag, statuses);
  if (way == WAITSOME) MPI_Waitsome(MIXED, all, &found, indices, statuses), CHECK(found != 0);
  if (way == TESTSOME) MPI_Testsome(MIXED, all, &found, indices, statuses);
  return !flag ? 0 : (way == WAITANY || way == TESTANY) && *indices == MPI_UNDEFINED ? MPI_UNDEFINED : found;
}

static void each_way_completes_a_mixed_array(void) {
  static int sum[LONG];
  int behind = (rank + ranks - 1) % ranks, got, most, never, indices[MIXED];
  MPI_Request all[MIXED];
  MPI_Status statuses[MIXED];
  INIT(Allreduce, &rank, &most, 1, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, all + PERSISTENT);
  INIT(Allreduce, &rank, &never, 1, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, all + IDLE);
  FOR(way, WAYS) FOR(late, ranks) {
    bool is_listed = way >= WAITANY && way <= TESTSOME;
    int seen[MIXED] = {[NOTHING] = is_listed, [IDLE] = is_listed}, left = MIXED - 2 * is_listed;
    FOR(i, LONG) sum[i] = rank + 1;
    got = most = -1, all[NOTHING] = MPI_REQUEST_NULL;
    if (rank == late) usleep(2000);
    MPI_Iallreduce(MPI_IN_PLACE, sum, LONG, MPI_INT, MPI_SUM, WORLD, all + SUM);
    MPI_Irecv(&got, 1, MPI_INT, behind, 7, WORLD, all + RECEIVE);
    MPI_Start(all + PERSISTENT);
    MPI_Issend(&rank, 1, MPI_INT, (rank + 1) % ranks, 7, WORLD, all + SEND);
    MPI_Ibarrier(WORLD, all + BARRIER);
    for (int turn = rank; left > 0 && !faults; turn++) {
      memset(statuses, 0x55, sizeof statuses);
      int found = complete(way, turn, all, indices, statuses);
      CHECK(found != MPI_UNDEFINED);
      FOR(f, found) {
        int i = indices[f];
        if (seen[i]++) {
          CHECK(!is_listed);
          continue;
        }
        left--;
        CHECK((all[i] == MPI_REQUEST_NULL) == (i != PERSISTENT && i != IDLE));
        if (i == RECEIVE) CHECK(got == behind && statuses[f].MPI_SOURCE == behind && statuses[f].MPI_TAG == 7);
        else if (i != SEND) CHECK(is_empty(statuses + f));
        if (i == SUM) CHECK(sum[0] == TRIANGLE && sum[LONG - 1] == TRIANGLE);
        if (i == PERSISTENT) CHECK(most == ranks - 1);
      }
    }
    if (is_listed) CHECK(complete(way, 0, all, indices, statuses) == MPI_UNDEFINED);
  }
  MPI_Request_free(all + PERSISTENT), MPI_Request_free(all + IDLE);
  CHECK(all[PERSISTENT] == MPI_REQUEST_NULL && all[IDLE] == MPI_REQUEST_NULL);
}

/* The drop-in has these too, whether or not the MPI does. */
#define ASK(which, ...) ((Function *)dlsym(RTLD_DEFAULT, "MPI_Request_get_status_" #which))(ASKED, all, __VA_ARGS__)

static void asking_leaves_a_mixed_array_as_it_is(void) {
  enum { NONE, UNSTARTED, MESSAGE, OWN, ASKED };
  int got, sum, flag, index, found, indices[ASKED];
  MPI_Request all[ASKED] = {MPI_REQUEST_NULL, [MESSAGE] = MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Status statuses[ASKED];
  MPI_Recv_init(&got, 1, MPI_INT, rank, 8, WORLD, all + UNSTARTED);
  ASK(any, &index, &flag, statuses), CHECK(flag && index == MPI_UNDEFINED && is_empty(statuses));
  ASK(some, &found, indices, statuses), CHECK(found == MPI_UNDEFINED);

  MPI_Irecv(&got, 1, MPI_INT, rank, 9, WORLD, all + MESSAGE);
  ASK(any, &index, &flag, statuses), CHECK(!flag);
  MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, all + OWN);
  do ASK(some, &found, indices, statuses);
  while (!found);
  CHECK(found == 1 && *indices == OWN && sum == TRIANGLE - ranks);
  ASK(all, &flag, statuses), CHECK(!flag);

  MPI_Send(&rank, 1, MPI_INT, rank, 9, WORLD);
  do ASK(all, &flag, statuses);
  while (!flag);
  FOR(i, ASKED) CHECK(i == MESSAGE ? statuses[i].MPI_TAG == 9 : is_empty(statuses + i));
  ASK(some, &found, indices, MPI_STATUSES_IGNORE), CHECK(found == 2 && indices[0] + indices[1] == MESSAGE + OWN);
  finish(all + OWN);
  ASK(any, &index, &flag, statuses), CHECK(flag && index == MESSAGE && statuses->MPI_SOURCE == rank);
  CHECK(all[MESSAGE] != MPI_REQUEST_NULL);
  finish(all + MESSAGE), MPI_Request_free(all + UNSTARTED);
}

static void thousands_in_flight(void) {
  enum { CALLS = 5000, COMMS = 50 };
  static MPI_Request all[CALLS];
  static MPI_Status statuses[CALLS];
  static int values[CALLS];
  MPI_Comm comms[COMMS];
  FOR(c, COMMS) MPI_Comm_dup(WORLD, comms + c);
  if (rank == 1) usleep(20000);
  FOR(i, CALLS) {
    values[i] = i * (rank + 1);
    if (i % 3) MPI_Iallreduce(MPI_IN_PLACE, values + i, 1, MPI_INT, MPI_SUM, comms[i % COMMS], all + i);
    else MPI_Ibcast(values + i, 1, MPI_INT, 0, comms[i % COMMS], all + i);
  }
  FOR(i, rank % 2 ? CALLS : 0) finish(all + CALLS - 1 - i);
  MPI_Waitall(CALLS, all, statuses);
  FOR(i, CALLS) CHECK(values[i] == i * (i % 3 ? TRIANGLE : 1));
  FOR(c, COMMS) MPI_Comm_free(comms + c);
}

/* Each communicator is also freed while its call is pending. */
static void first_calls_in_differing_orders(void) {
  enum { COMMS = 6 };
  static int sums[COMMS][LONG];
  MPI_Comm comms[COMMS];
  MPI_Request all[COMMS];
  FOR(c, COMMS) c % 2 ? MPI_Comm_dup(WORLD, comms + c) : MPI_Comm_split(WORLD, 0, -rank, comms + c);
  FOR(turn, COMMS) {
    int c = (rank % 2 ? COMMS - turn + rank : turn + rank) % COMMS;
    FOR(i, LONG) sums[c][i] = c * (rank + 1);
    MPI_Iallreduce(MPI_IN_PLACE, sums[c], LONG, MPI_INT, MPI_SUM, comms[c], all + c);
  }
  FOR(c, COMMS) MPI_Comm_free(comms + c);
  FOR(c, COMMS) finish(all + (c + rank) % COMMS);
  FOR(c, COMMS) CHECK(sums[c][0] == c * TRIANGLE && sums[c][LONG - 1] == c * TRIANGLE);
}

static void persistent_calls_start_in_any_order(void) {
  enum { CALLS = 4 };
  int own[CALLS], sums[CALLS];
  MPI_Request all[CALLS];
  FOR(c, CALLS) INIT(Allreduce, own + c, sums + c, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, all + c);
  FOR(round, 5) {
    FOR(c, CALLS) own[c] = (c + round) * (rank + 1);
    if (rank == round % ranks) MPI_Startall(CALLS, all);
    else FOR(c, CALLS) MPI_Start(all + (CALLS + rank - c) % CALLS);
    MPI_Barrier(WORLD);
    FOR(c, CALLS) finish(all + c), CHECK(sums[c] == (c + round) * TRIANGLE);
  }
  FOR(c, CALLS) MPI_Request_free(all + c);
}

static void add_pairs(void *left, void *right, int *n, MPI_Datatype *type) {
  int size;
  MPI_Type_size(*type, &size), CHECK(size == sizeof(int));
  FOR(i, *n) ((int *)right)[2 * i] += ((int *)left)[2 * i];
}

static void spoil(void *left, void *right, int *n, MPI_Datatype *type) { CHECK(false); }

/* Others are made at once, which would take the handles. */
static void a_type_and_an_op_are_freed_early(void) {
  static int x[LONG][2], y[LONG][2];
  MPI_Datatype spaced, other;
  MPI_Op op;
  MPI_Request sum, broadcast;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced), MPI_Type_commit(&spaced);
  MPI_Op_create(add_pairs, 1, &op);
  INIT(Allreduce, MPI_IN_PLACE, x, LONG, spaced, op, WORLD, MPI_INFO_NULL, &sum);
  FOR(i, LONG) y[i][0] = y[i][1] = rank;
  if (rank == 1) usleep(20000);
  MPI_Ibcast(y, LONG, spaced, 1, WORLD, &broadcast);
  MPI_Type_free(&spaced), MPI_Op_free(&op);
  CHECK(spaced == MPI_DATATYPE_NULL && op == MPI_OP_NULL);
  MPI_Type_vector(3, 1, 2, MPI_CHAR, &other), MPI_Type_commit(&other), MPI_Op_create(spoil, 1, &op);
  FOR(round, 2) {
    FOR(i, LONG) x[i][0] = x[i][1] = rank + 1;
    MPI_Start(&sum), finish(&sum);
    FOR(i, LONG) CHECK(x[i][0] == TRIANGLE && x[i][1] == rank + 1);
  }
  finish(&broadcast), MPI_Request_free(&sum), MPI_Type_free(&other), MPI_Op_free(&op);
  FOR(i, LONG) CHECK(y[i][0] == 1 && y[i][1] == rank);
}

static void misuse_and_mismatch_are_errors(void) {
  int x[2] = {0}, class, got;
  MPI_Comm comm;
  MPI_Request all[2];
  MPI_Status statuses[2];
  MPI_Comm_dup(WORLD, &comm), MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  INIT(Barrier, comm, MPI_INFO_NULL, all), MPI_Start(all);
  MPI_Error_class(MPI_Start(all), &class), CHECK(class == MPI_ERR_REQUEST);
  MPI_Error_class(MPI_Cancel(all), &class), CHECK(class == MPI_ERR_REQUEST);
  MPI_Error_class(MPI_Request_free(all), &class), CHECK(class == MPI_ERR_REQUEST);
  finish(all), MPI_Request_free(all);

  MPI_Irecv(&got, 1, MPI_INT, rank, 0, comm, all), MPI_Send(&rank, 1, MPI_INT, rank, 0, comm);
  MPI_Iallreduce(MPI_IN_PLACE, x, 1 + (rank == 1), MPI_INT, MPI_SUM, comm, all + 1);
  CHECK(MPI_Waitall(2, all, statuses) == MPI_ERR_IN_STATUS && statuses[0].MPI_ERROR == MPI_SUCCESS);
  CHECK(statuses[1].MPI_ERROR != MPI_SUCCESS && all[1] == MPI_REQUEST_NULL);
  MPI_Comm_free(&comm);
}

static void *wait_there(void *request) { return finish(request), NULL; }

static void *receive_there(void *unused) {
  return MPI_Recv(NULL, 0, MPI_INT, 1, 3, WORLD, MPI_STATUS_IGNORE), NULL;
}

/* Rank 1 sends only once it has the sum, while the thread that started rank 0's part is idle. */
static void any_thread_advances_a_call(void) {
  static int sum[LONG];
  MPI_Request request;
  pthread_t thread;
  if (getenv("SINGLE")) return;
  FOR(i, LONG) sum[i] = rank + 1;
  if (rank == 1) usleep(20000);
  MPI_Iallreduce(MPI_IN_PLACE, sum, LONG, MPI_INT, MPI_SUM, WORLD, &request);
  if (rank == 0) pthread_create(&thread, NULL, receive_there, NULL), pthread_join(thread, NULL);
  pthread_create(&thread, NULL, wait_there, &request), pthread_join(thread, NULL);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 0, 3, WORLD);
  CHECK(sum[LONG - 1] == TRIANGLE);
}

int main(void) {
  const Test tests[] = {
      TEST(every_form_has_the_same_bits),
      TEST(each_way_completes_a_mixed_array),
      TEST(asking_leaves_a_mixed_array_as_it_is),
      TEST(thousands_in_flight),
      TEST(first_calls_in_differing_orders),
      TEST(persistent_calls_start_in_any_order),
      TEST(a_type_and_an_op_are_freed_early),
      TEST(misuse_and_mismatch_are_errors),
      TEST(any_thread_advances_a_call),
  };
  return run_suite(tests, LENGTH(tests));
}
