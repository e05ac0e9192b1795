/* Communicators that come and go, threads, and the program's own traffic. Needs 3 ranks or more. */
#include "support/suite.h"

#include <pthread.h>

static bool counts_its_ranks(MPI_Comm comm) {
  int size, one = 1, total = 0;
  MPI_Comm_size(comm, &size);
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, comm);
  return total == size;
}

static MPI_Comm split_at(int boundary) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, rank < boundary, 0, &comm);
  return comm;
}

static void handles_are_reused(void) {
  FOR(round, 30) {
    MPI_Comm comm = split_at(round % ranks);
    CHECK(counts_its_ranks(comm));
    if (round % 2) MPI_Comm_free(&comm);
    else PMPI_Comm_free(&comm);
  }
}

static void many_take_turns(void) {
  MPI_Comm comms[40] = {MPI_COMM_WORLD, MPI_COMM_SELF};
  for (int c = 2; c < LENGTH(comms); c++) comms[c] = split_at(c % ranks);
  FOR(turn, 200) CHECK(counts_its_ranks(comms[turn * turn % 101 % LENGTH(comms)]));
  for (int c = 2; c < LENGTH(comms); c++) MPI_Comm_free(&comms[c]);
}

static void intercommunicator_is_passed_on(void) {
  MPI_Comm side = split_at(2), bridge;
  int one = 1, others = 0;
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 1, &bridge);
  MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, bridge), passed_on++;
  CHECK(others == (rank < 2 ? ranks - 2 : 2));
  MPI_Comm_free(&bridge), MPI_Comm_free(&side);
}

/* The sender reaches the sum only once the receiver, who is in it already, has made progress. */
static void pending_messages_move_and_stay_private(void) {
  static char message[1 << 20];
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status;
  MPI_Comm comm = split_at(0);
  if (rank == 0)
    MPI_Irecv(message, sizeof message, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  CHECK(counts_its_ranks(comm));
  if (rank == 2) usleep(50000), MPI_Ssend(message, sizeof message, MPI_CHAR, 0, 77, comm);
  CHECK(counts_its_ranks(comm));
  MPI_Wait(&request, &status);
  CHECK(rank != 0 || status.MPI_TAG == 77);
  MPI_Comm_free(&comm);
}

/* Rank 0 alone has started its part of a duplicate, which a collective of the vendor's would follow. */
static void a_first_call_passes_a_pending_duplicate(void) {
  MPI_Comm comm = split_at(0), other = split_at(0), copy;
  MPI_Request request;
  if (rank == 0) MPI_Comm_idup(other, &copy, &request);
  CHECK(counts_its_ranks(comm));
  if (rank > 0) MPI_Comm_idup(other, &copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(counts_its_ranks(copy));
  MPI_Comm_free(&copy), MPI_Comm_free(&other), MPI_Comm_free(&comm);
}

/* The others reach the broadcast only once its root has left it. */
static void a_first_broadcast_does_not_wait(void) {
  MPI_Comm comm = split_at(0);
  int value = rank == 0 ? 5 : 0;
  if (rank > 0) MPI_Recv(NULL, 0, MPI_BYTE, 0, 3, comm, MPI_STATUS_IGNORE);
  MPI_Bcast(&value, 1, MPI_INT, 0, comm);
  for (int peer = 1; rank == 0 && peer < ranks; peer++) MPI_Send(NULL, 0, MPI_BYTE, peer, 3, comm);
  CHECK(value == 5);
  MPI_Comm_free(&comm);
}

static void a_merged_intercommunicator_is_served(void) {
  MPI_Comm side = split_at(1), bridge, merged;
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank < 1, 1, &bridge);
  MPI_Intercomm_merge(bridge, rank < 1, &merged);
  CHECK(counts_its_ranks(merged));
  MPI_Comm_free(&merged), MPI_Comm_free(&bridge), MPI_Comm_free(&side);
}

static void *reduce_repeatedly(void *comm) {
  FOR(round, 50) CHECK(counts_its_ranks(*(MPI_Comm *)comm));
  return NULL;
}

/* Ranks start their threads in different orders, and each thread's first call sets things up. */
static void threads_do_not_wait_for_each_other(void) {
  MPI_Comm comms[3];
  pthread_t threads[3];
  FOR(t, 3) MPI_Comm_dup(MPI_COMM_WORLD, &comms[t]);
  FOR(t, 3) pthread_create(&threads[t], 0, reduce_repeatedly, &comms[(t + rank) % 3]), usleep(9000);
  FOR(t, 3) pthread_join(threads[t], NULL);
  FOR(t, 3) MPI_Comm_free(&comms[t]);
}

static void *work_alone(void *id) {
  int n = 1 + (intptr_t)id, place = 0;
  FOR(round, 20000) {
    int in[4] = {round, round, round, round}, out[5] = {0};
    if (round % 2) MPI_Allgatherv(in, n, MPI_INT, out, &n, &place, MPI_INT, MPI_COMM_SELF);
    else MPI_Allreduce(in, out, n, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    CHECK(out[n - 1] == round && out[n] == 0);
  }
  return NULL;
}

static void threads_share_comm_self(void) {
  pthread_t threads[4];
  FOR(t, 4) pthread_create(&threads[t], NULL, work_alone, (void *)(intptr_t)t);
  FOR(t, 4) pthread_join(threads[t], NULL);
}

/* Open MPI gives a part of a Cartesian communicator the topology of the whole. */
static void a_topology_of_another_size_is_ignored(void) {
  MPI_Comm whole, part;
  MPI_Group all, some;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){0}, 0, &whole);
  MPI_Comm_group(whole, &all), MPI_Group_excl(all, 1, (int[]){0}, &some);
  if (rank > 0) {
    MPI_Comm_create_group(whole, some, 0, &part);
    CHECK(counts_its_ranks(part));
    MPI_Comm_free(&part);
  }
  MPI_Group_free(&all), MPI_Group_free(&some), MPI_Comm_free(&whole);
}

static void *free_comm(void *comm) { return MPI_Comm_free(comm), NULL; }

static void another_thread_frees(void) {
  FOR(boundary, ranks) {
    MPI_Comm comm = split_at(boundary);
    pthread_t thread;
    CHECK(counts_its_ranks(comm));
    pthread_create(&thread, NULL, free_comm, &comm), pthread_join(thread, NULL);
  }
}

static int never_called(MPI_Comm comm, int key, void *state, void *in, void *out, int *copied) {
  CHECK(!"an attribute was copied");
  return *copied = false, MPI_SUCCESS;
}

static int reduce_on_deletion(MPI_Comm comm, int key, void *deletions, void *state) {
  CHECK(counts_its_ranks(comm));
  return ++*(int *)deletions, MPI_SUCCESS;
}

static void callbacks_may_reduce_on_a_dying_communicator(void) {
  int key, deletions = 0;
  MPI_Comm_create_keyval(never_called, reduce_on_deletion, &key, NULL);
  FOR(round, 6) {
    MPI_Comm comm = split_at(round % ranks);
    MPI_Comm_set_attr(comm, key, &deletions);
    if (round % 2) CHECK(counts_its_ranks(comm));
    MPI_Comm_free(&comm);
  }
  MPI_Comm_free_keyval(&key);
  CHECK(deletions == 6);
}

static int reduce_in_finalize(MPI_Comm self, int key, void *comm, void *state) {
  bool right = counts_its_ranks(MPI_COMM_WORLD) && counts_its_ranks(*(MPI_Comm *)comm);
  if (!right || *(atomic_long *)dlsym(RTLD_DEFAULT, "witness_calls") != passed_on) exit(1);
  return MPI_SUCCESS;
}

/* Its verdict is the exit status. */
static void finalize_callbacks_are_served(void) {
  static MPI_Comm first_used_then;
  int key;
  first_used_then = split_at(1);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_in_finalize, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &first_used_then);
}

int main(void) {
  const Test tests[] = {
      TEST(handles_are_reused),
      TEST(many_take_turns),
      TEST(intercommunicator_is_passed_on),
      TEST(pending_messages_move_and_stay_private),
      TEST(a_first_call_passes_a_pending_duplicate),
      TEST(a_first_broadcast_does_not_wait),
      TEST(a_merged_intercommunicator_is_served),
      TEST(a_topology_of_another_size_is_ignored),
      TEST(callbacks_may_reduce_on_a_dying_communicator),
      TEST(finalize_callbacks_are_served),
      TEST(threads_share_comm_self),
      TEST(threads_do_not_wait_for_each_other),
      TEST(another_thread_frees),
  };
  enum { WITH_THREADS = 2 };
  return run_suite(tests, LENGTH(tests) - (getenv("SINGLE") ? WITH_THREADS : 0));
}
