/* A pending collective goes on inside any other MPI call.
 *
 * In each test, rank 1 starts a long sum late, and completes it before it makes some call. The others make that
 * call first, and cannot return from it without rank 1. So the job hangs unless they work on the sum meanwhile. */
#include "support/suite.h"

#include <pthread.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { LONG = 500000 };

static int sum[LONG], data[LONG], word, flag;
static MPI_Request pending, request;
static MPI_Comm apart;

static void begin(void) {
  FOR(i, LONG) sum[i] = 1;
  if (rank == 1) usleep(3000);
  MPI_Iallreduce(MPI_IN_PLACE, sum, LONG, MPI_INT, MPI_SUM, apart, &pending);
  if (rank == 1) MPI_Wait(&pending, IGNORE);
}

#define MEANWHILE(...) \
  do { begin(); __VA_ARGS__; MPI_Wait(&pending, IGNORE), CHECK(sum[LONG - 1] == ranks); } while (0)
#define BETWEEN(zero, one) MEANWHILE(if (rank == 0) { zero; } else if (rank == 1) { one; })
#define SEND MPI_Send(&rank, 1, MPI_INT, 0, 5, WORLD)
#define RECEIVE (word = 0, MPI_Recv(&word, 1, MPI_INT, 1, 5, WORLD, IGNORE), CHECK(word == 1))
#define UNTIL(test) for (flag = 0; !flag;) test

static void sends_and_receives(void) {
  MPI_Status status;
  MPI_Message message;
  MPI_Comm_dup(WORLD, &apart);
  BETWEEN(RECEIVE, SEND);
  BETWEEN(MPI_Ssend(data, 1, MPI_INT, 1, 5, WORLD), MPI_Recv(data, 1, MPI_INT, 0, 5, WORLD, IGNORE));
  BETWEEN(MPI_Send(data, LONG, MPI_INT, 1, 5, WORLD), MPI_Recv(data, LONG, MPI_INT, 0, 5, WORLD, IGNORE));
  BETWEEN((MPI_Probe(MPI_ANY_SOURCE, 5, WORLD, &status), CHECK(status.MPI_SOURCE == 1), RECEIVE), SEND);
  BETWEEN((MPI_Mprobe(1, 5, WORLD, &message, IGNORE), MPI_Mrecv(&word, 1, MPI_INT, &message, &status)), SEND);
  BETWEEN(UNTIL(MPI_Iprobe(1, 5, WORLD, &flag, IGNORE)); RECEIVE, SEND);
  BETWEEN(UNTIL(MPI_Improbe(1, 5, WORLD, &flag, &message, IGNORE)); MPI_Mrecv(&word, 1, MPI_INT, &message, IGNORE), SEND);

  int ahead = (rank + 1) % ranks, behind = (rank + ranks - 1) % ranks, spaced[3] = {rank, -1, rank};
  MEANWHILE(MPI_Sendrecv(&rank, 1, MPI_INT, ahead, 6, &word, 1, MPI_INT, behind, 6, WORLD, &status));
  CHECK(word == behind && status.MPI_SOURCE == behind && status.MPI_TAG == 6);
  MPI_Datatype ends;
  MPI_Type_vector(2, 1, 2, MPI_INT, &ends), MPI_Type_commit(&ends);
  MEANWHILE(MPI_Sendrecv_replace(spaced, 1, ends, ahead, 6, behind, 6, WORLD, IGNORE));
  CHECK(spaced[0] == behind && spaced[1] == -1 && spaced[2] == behind);
  MPI_Type_free(&ends);

  MPI_Aint place;
  MPI_Get_address(spaced, &place), MPI_Type_create_hindexed_block(1, 1, &place, MPI_INT, &ends), MPI_Type_commit(&ends);
  BETWEEN((MPI_Sendrecv_replace(MPI_BOTTOM, 1, ends, 0, 6, 0, 6, WORLD, IGNORE), RECEIVE), SEND);
  MPI_Type_free(&ends);
  MEANWHILE(MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 6, &word, 1, MPI_INT, MPI_PROC_NULL, 6, WORLD, &status));
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  /* The world's errors stay fatal. */
  MPI_Comm_set_errhandler(apart, MPI_ERRORS_RETURN);
  BETWEEN((MPI_Error_class(MPI_Recv(data, 1, MPI_INT, 1, 5, apart, IGNORE), &word), CHECK(word == MPI_ERR_TRUNCATE)),
          MPI_Send(data, 2, MPI_INT, 0, 5, apart));
  MPI_Comm_set_errhandler(apart, MPI_ERRORS_ARE_FATAL);
}

/* Rank 0 has matched a long message of rank 2, which keeps out of MPI until rank 1 has a sum that needs rank 0. */
static void a_matched_message_whose_sender_is_away(void) {
  MPI_Comm all = apart;
  MPI_Message message;
  MPI_Status status;
  MPI_Datatype spaced;
  MPI_Type_vector(LONG / 2, 1, 2, MPI_INT, &spaced), MPI_Type_commit(&spaced);
  MPI_Comm_split(WORLD, rank < 2, 0, &apart);
  if (rank == 2) {
    MPI_Isend(data, 1, spaced, 0, 5, WORLD, &request);
    MPI_Recv(NULL, 0, MPI_INT, 0, 6, WORLD, IGNORE);
    while (unlink("progress.summed")) usleep(1000);
    MPI_Wait(&request, IGNORE);
  } else if (rank < 2) {
    if (rank == 0) MPI_Mprobe(2, 5, WORLD, &message, IGNORE), MPI_Ssend(NULL, 0, MPI_INT, 2, 6, WORLD), usleep(3000);
    MPI_Barrier(apart), begin();
    if (rank == 0) {
      MPI_Message nothing = MPI_MESSAGE_NO_PROC;
      MPI_Mrecv(data, 1, MPI_INT, &nothing, &status), CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
      MPI_Mrecv(data, 1, spaced, &message, &status), CHECK(status.MPI_SOURCE == 2);
    }
    if (rank == 1) fclose(fopen("progress.summed", "w"));
    MPI_Wait(&pending, IGNORE), CHECK(sum[LONG - 1] == 2);
  }
  MPI_Type_free(&spaced), MPI_Comm_free(&apart), apart = all;
}

#define WHILE_RECEIVING(...) BETWEEN(MPI_Irecv(data, 1, MPI_INT, 1, 5, WORLD, &request); __VA_ARGS__, SEND)

static void completions_of_other_requests(void) {
  MPI_Status status;
  WHILE_RECEIVING(MPI_Wait(&request, IGNORE));
  WHILE_RECEIVING(MPI_Waitall(1, &request, &status));
  WHILE_RECEIVING(MPI_Waitany(1, &request, &word, IGNORE));
  WHILE_RECEIVING(MPI_Waitsome(1, &request, &flag, &word, &status));
  WHILE_RECEIVING(UNTIL(MPI_Test(&request, &flag, IGNORE)));
  WHILE_RECEIVING(UNTIL(MPI_Testall(1, &request, &flag, &status)));
  WHILE_RECEIVING(UNTIL(MPI_Testany(1, &request, &word, &flag, IGNORE)));
  WHILE_RECEIVING(UNTIL(MPI_Testsome(1, &request, &flag, &word, &status)));
  WHILE_RECEIVING(UNTIL(MPI_Request_get_status(request, &flag, IGNORE)); MPI_Wait(&request, IGNORE));
}

#define MAKES(...) do { MPI_Comm made; MEANWHILE(__VA_ARGS__); MPI_Comm_free(&made); } while (0)

/* A program that probes for these finds them under any MPI. */
static void from_groups(MPI_Group everyone) {
  int (*intra)(MPI_Group, const char *, MPI_Info, MPI_Errhandler, MPI_Comm *) = dlsym(RTLD_DEFAULT, "MPI_Comm_create_from_group");
  int (*inter)(MPI_Group, int, MPI_Group, int, const char *, MPI_Info, MPI_Errhandler, MPI_Comm *) =
      dlsym(RTLD_DEFAULT, "MPI_Intercomm_create_from_groups");
  MPI_Group sides[2];
  MPI_Group_incl(everyone, 1, (int[]){0}, sides), MPI_Group_excl(everyone, 1, (int[]){0}, sides + 1);
  MAKES(intra(everyone, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made), MPI_Comm_size(made, &word));
  CHECK(word == ranks);
  MAKES(inter(sides[rank > 0], 0, sides[rank == 0], 0, "two", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made), MPI_Comm_remote_size(made, &word));
  CHECK(word == (rank ? 1 : ranks - 1));
  MPI_Group_free(sides), MPI_Group_free(sides + 1);
}

static void collectives_and_constructors(void) {
  MPI_Comm side, bridge, ring;
  MPI_Group everyone;
  MPI_Comm_group(WORLD, &everyone), MPI_Cart_create(WORLD, 1, &ranks, (int[]){1}, 0, &ring);
  MEANWHILE(MPI_Barrier(WORLD));
  MAKES(MPI_Comm_dup(WORLD, &made));
  MAKES(MPI_Comm_idup(WORLD, &made, &request), MPI_Wait(&request, IGNORE));
  MAKES(MPI_Comm_split(apart, 0, 0, &made));
  MAKES(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made));
  MAKES(MPI_Comm_create(WORLD, everyone, &made));
  FOR(twice, 2) MAKES(MPI_Comm_create_group(WORLD, everyone, 4, &made));
  MAKES(MPI_Cart_sub(ring, (int[]){1}, &made));

  MPI_Comm_split(WORLD, rank == 0, 0, &side);
  MEANWHILE(MPI_Intercomm_create(side, rank ? ranks - 2 : 0, WORLD, rank ? 0 : ranks - 1, 0, &bridge));
  MEANWHILE(MPI_Allreduce(&rank, &word, 1, MPI_INT, MPI_MAX, bridge), passed_on++);
  MAKES(MPI_Intercomm_merge(bridge, 0, &made));
  from_groups(everyone);
  MPI_Comm_free(&bridge), MPI_Comm_free(&side), MPI_Comm_free(&ring), MPI_Group_free(&everyone);
}

static void windows(void) {
  MPI_Win window;
  MPI_Group everyone, other;
  int *own, one = 1;
  MEANWHILE(MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &own, &window));
  *own = 0, MPI_Win_fence(0, window);
  MEANWHILE(MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window), MPI_Win_fence(0, window));
  CHECK(*own == (rank ? 0 : ranks));
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

  MPI_Comm_group(WORLD, &everyone), MPI_Group_incl(everyone, 1, (int[]){!rank}, &other);
  BETWEEN((MPI_Win_post(other, 0, window), MPI_Win_wait(window)), (MPI_Win_start(other, 0, window), MPI_Win_complete(window)));
  MPI_Group_free(&everyone), MPI_Group_free(&other);
  MEANWHILE(MPI_Win_free(&window));
}

/* Whether the calls that can be neither tested for nor met before let a collective advance. */
static bool advances_anywhere(void) {
#ifdef OPEN_MPI
  return true;
#else
  return !getenv("SINGLE") || strcmp(getenv("RINGFOLD_TRANSPORT"), "mpi");
#endif
}

static void epochs(void) {
  MPI_Win window;
  MPI_Group everyone, other;
  int *own;
  MPI_Win_allocate(64, sizeof(int), MPI_INFO_NULL, WORLD, &own, &window);
  MPI_Comm_group(WORLD, &everyone), MPI_Group_incl(everyone, 1, (int[]){!rank}, &other);
#define PUT(value) MPI_Put(&(int){value}, 1, MPI_INT, 1, 0, 1, MPI_INT, window)
  BETWEEN((MPI_Win_start(other, 0, window), PUT(7), MPI_Win_complete(window)),
          (MPI_Win_post(other, 0, window), MPI_Win_wait(window), CHECK(*own == 7)));
  FOR(locks_all, 2) {
    if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Barrier(WORLD);
    BETWEEN(locks_all ? (MPI_Win_lock_all(0, window), PUT(9), MPI_Win_unlock_all(window))
                      : (MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window), PUT(8), MPI_Win_unlock(1, window)),
            (CHECK(*own == 7 + locks_all), MPI_Win_unlock(1, window)));
    MPI_Barrier(WORLD);
  }
  MPI_Group_free(&everyone), MPI_Group_free(&other), MPI_Win_free(&window);
}

static void buffered_sends(void) {
  static char room[sizeof data + MPI_BSEND_OVERHEAD];
  void *start;
  MPI_Buffer_attach(room, sizeof room);
  BETWEEN((MPI_Bsend(data, LONG, MPI_INT, 1, 5, WORLD), MPI_Buffer_detach(&start, &word)),
          MPI_Recv(data, LONG, MPI_INT, 0, 5, WORLD, IGNORE));
  if (rank) MPI_Buffer_detach(&start, &word);
  CHECK(start == room && word == sizeof room);

  int (*flush)(void) = dlsym(RTLD_DEFAULT, "MPI_Buffer_flush");
  MPI_Buffer_attach(room, sizeof room);
  BETWEEN((MPI_Bsend(data, LONG, MPI_INT, 1, 5, WORLD), flush()), MPI_Recv(data, LONG, MPI_INT, 0, 5, WORLD, IGNORE));
  MPI_Buffer_detach(&start, &word), CHECK(start == room);
}

static void *receive(void *nothing) { return RECEIVE, nothing; }

/* Rank 0's only thread in MPI has entered it before the sum starts. */
static void a_thread_that_is_already_blocked(void) {
  pthread_t receiver;
  if (getenv("SINGLE")) return;
  if (rank == 0) pthread_create(&receiver, NULL, receive, NULL), usleep(20000);
  BETWEEN(pthread_join(receiver, NULL), SEND);
}

static void calls_that_cannot_be_tested_for(void) {
  if (advances_anywhere()) epochs(), buffered_sends();
}

/* MPICH makes collectives of its own here, which are served too. */
static void files(void) {
  MPI_File file;
  int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MEANWHILE(MPI_File_open(WORLD, "progress.data", mode, MPI_INFO_NULL, &file));
  MEANWHILE(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  MEANWHILE(MPI_File_write_at_all(file, rank, &rank, 1, MPI_INT, IGNORE));
  MEANWHILE(MPI_File_sync(file));
  MPI_Barrier(WORLD), MPI_File_sync(file);
  MEANWHILE(MPI_File_iread_at_all(file, 1, &word, 1, MPI_INT, &request), MPI_Wait(&request, IGNORE));
  CHECK(word == 1);
  /* MPICH works on such a request only while it is asked about it. */
  FOR(tests, 2) {
    MPI_Request both[2];
    MPI_Status statuses[2];
    MPI_File_iwrite_at_all(file, (rank + 1) * 1000, data, 1000, MPI_INT, both);
    if (rank == 1) MPI_Wait(both, IGNORE);
    MPI_Ibarrier(WORLD, both + 1);
    if (tests) UNTIL(MPI_Testall(2, both, &flag, statuses));
    else MPI_Waitall(2, both, statuses);
  }
  MEANWHILE(MPI_File_close(&file));
}

/* The standard promises neither, but vendors allow both. */
static void habits_of_real_programs(void) {
  int one = 1, total = 0;
  if (rank == 0) MPI_Barrier(WORLD);
  MPI_Iallreduce(&one, &total, 1, MPI_INT, MPI_SUM, WORLD, &request);
  if (rank > 0) MPI_Barrier(WORLD);
  MPI_Wait(&request, IGNORE), CHECK(total == ranks);

  FOR(round, 20) {
    if (rank == 1) SEND, usleep(2000);
    if (rank == 0) usleep(5000);
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Iprobe(1, 5, WORLD, &flag, IGNORE), CHECK(flag), RECEIVE;
  }
}

int main(void) {
  const Test tests[] = {
      TEST(sends_and_receives), TEST(completions_of_other_requests), TEST(collectives_and_constructors),
      TEST(windows), TEST(files), TEST(calls_that_cannot_be_tested_for), TEST(a_thread_that_is_already_blocked),
      TEST(a_matched_message_whose_sender_is_away), TEST(habits_of_real_programs),
  };
  return run_suite(tests, LENGTH(tests));
}
