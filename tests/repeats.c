/* Calls that look like earlier ones, but are not. None may be taken for another. */
#include "support/suite.h"

enum { MOST_RANKS = 16, ROUNDS = 4 };

/* MPI gives each new type the handle of the one that was freed. */
static void a_type_handle_changes_its_meaning(void) {
  FOR(round, ROUNDS) FOR(stride, 3) {
    int x[8];
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 1 + stride, MPI_INT, &type), MPI_Type_commit(&type);
    FOR(repeat, 2) {
      FOR(i, 8) x[i] = rank == 0 ? i : -1;
      MPI_Bcast(x, 1, type, 0, MPI_COMM_WORLD);
      FOR(i, 8) CHECK(x[i] == (rank == 0 || i == 0 || i == 1 + stride ? i : -1));
    }
    MPI_Type_free(&type);
  }
}

static void keep_left(void *left, void *right, int *count, MPI_Datatype *type) {
  memcpy(right, left, *count * sizeof(int));
}

static void keep_right(void *left, void *right, int *count, MPI_Datatype *type) {}

static void an_op_handle_changes_its_meaning(void) {
  FOR(round, ROUNDS) {
    int kept;
    MPI_Op op;
    MPI_Op_create(round % 2 ? keep_right : keep_left, 0, &op);
    MPI_Allreduce(&rank, &kept, 1, MPI_INT, op, MPI_COMM_WORLD);
    CHECK(kept == (round % 2 ? ranks - 1 : 0));
    MPI_Op_free(&op);
  }
}

static void one_entry_of_a_list_changes(void) {
  int counts[MOST_RANKS], places[MOST_RANKS], all[4 * MOST_RANKS], own[] = {rank, rank};
  FOR(round, ROUNDS) FOR(odd, ranks) {
    FOR(r, ranks) counts[r] = 1 + (r == odd && round % 2), places[r] = 4 * r + (r == odd && round / 2);
    FOR(i, 4 * ranks) all[i] = -1;
    MPI_Allgatherv(own, counts[rank], MPI_INT, all, counts, places, MPI_INT, MPI_COMM_WORLD);
    FOR(i, 4 * ranks) CHECK(all[i] == (i >= places[i / 4] && i < places[i / 4] + counts[i / 4] ? i / 4 : -1));
  }
}

static void buffers_move_and_go_in_place(void) {
  int space[ROUNDS + 2][MOST_RANKS];
  FOR(round, ROUNDS) FOR(in_place, 2) {
    int *in = space[round], *out = in_place ? in : space[round + 1 + round % 2];
    FOR(r, ranks) in[r] = r + round;
    MPI_Reduce_scatter_block(in_place ? MPI_IN_PLACE : in, out, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(out[0] == ranks * (rank + round));
    (in_place ? out + rank : in)[0] = 7 * rank;
    MPI_Allgather(in_place ? MPI_IN_PLACE : in, 1, MPI_INT, out, 1, MPI_INT, MPI_COMM_WORLD);
    FOR(r, ranks) CHECK(out[r] == 7 * r);
  }
}

static void a_null_buffer_follows_a_good_one(void) {
  int x = 1, sum;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm), MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  FOR(round, 2) {
    CHECK(MPI_Allreduce(&x, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS && sum == ranks);
    CHECK(MPI_Allreduce(&x, NULL, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS);
    CHECK(MPI_Allreduce(&x, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS);
  }
  MPI_Comm_free(&comm);
}

/* On a wire a repeated call has no header, so no payload may pass for one. */
static void a_payload_starts_with_any_byte(void) {
  static unsigned char x[30000];
  const int lengths[] = {1, 48, 256, 5000, sizeof x};
  FOR(l, LENGTH(lengths)) FOR(first, 256) {
    FOR(i, lengths[l]) x[i] = rank == 0 ? first + i : 0;
    MPI_Bcast(x, lengths[l], MPI_BYTE, 0, MPI_COMM_WORLD);
    FOR(i, lengths[l]) CHECK(x[i] == (first + i) % 256);
  }
}

int main(void) {
  const Test tests[] = {
      TEST(a_type_handle_changes_its_meaning), TEST(an_op_handle_changes_its_meaning),
      TEST(one_entry_of_a_list_changes),       TEST(buffers_move_and_go_in_place),
      TEST(a_null_buffer_follows_a_good_one),  TEST(a_payload_starts_with_any_byte),
  };
  return run_suite(tests, LENGTH(tests));
}
