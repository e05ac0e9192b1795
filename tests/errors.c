/* Bad input reaches the handler of the call's own communicator, once, and touches no buffer. The
 * handlers of MPI_COMM_WORLD and MPI_COMM_SELF stay fatal. */
#include "support/suite.h"

static double in[8], out[8];
static int handled;

static void count_error(MPI_Comm *comm, int *code, ...) { handled++; }

static bool refused(int want, void *send, void *receive, int n, MPI_Datatype type, MPI_Op op) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm, handler), MPI_Errhandler_free(&handler);

  int class, size = 1;
  handled = 0;
  FOR(i, LENGTH(out)) in[i] = 1, out[i] = -1;
  MPI_Error_class(MPI_Allreduce(send, receive, n, type, op, comm), &class);
  FOR(i, LENGTH(out)) CHECK(out[i] == -1);
  MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  return class == want && handled == 1 && size == ranks;
}

static void bad_count(void) { CHECK(refused(MPI_ERR_COUNT, in, out, -1, MPI_DOUBLE, MPI_SUM)); }

static void bad_buffers(void) {
  CHECK(refused(MPI_ERR_BUFFER, NULL, out, 1, MPI_DOUBLE, MPI_SUM));
  CHECK(refused(MPI_ERR_BUFFER, in, NULL, 1, MPI_DOUBLE, MPI_SUM));
  CHECK(refused(MPI_ERR_BUFFER, in, MPI_IN_PLACE, 1, MPI_DOUBLE, MPI_SUM));
}

static void bad_datatypes(void) {
  MPI_Datatype uncommitted;
  MPI_Type_contiguous(2, MPI_DOUBLE, &uncommitted);
  CHECK(refused(MPI_ERR_TYPE, in, out, 1, uncommitted, MPI_SUM));
  CHECK(refused(MPI_ERR_TYPE, in, out, 1, MPI_DATATYPE_NULL, MPI_SUM));
  MPI_Type_free(&uncommitted);
}

static void bad_ops(void) {
  MPI_Datatype mixed;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                         (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &mixed);
  MPI_Type_commit(&mixed);
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_DOUBLE, MPI_OP_NULL));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_DOUBLE, MPI_BAND));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_DOUBLE, MPI_MAXLOC));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_DOUBLE, MPI_REPLACE));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_C_DOUBLE_COMPLEX, MPI_MAX));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_DOUBLE_INT, MPI_SUM));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_LONG_DOUBLE, MPI_BAND));
  CHECK(refused(MPI_ERR_OP, in, out, 1, MPI_PACKED, MPI_SUM));
  CHECK(refused(MPI_ERR_OP, in, out, 1, mixed, MPI_SUM));
  MPI_Type_free(&mixed);
}

static int class_of(int code) { return MPI_Error_class(code, &code), code; }

static void other_collectives(void) {
  MPI_Comm c;
  MPI_Datatype t = MPI_DOUBLE;
  MPI_Comm_dup(MPI_COMM_WORLD, &c), MPI_Comm_set_errhandler(c, MPI_ERRORS_RETURN);
  CHECK(class_of(MPI_Bcast(out, 1, t, ranks, c)) == MPI_ERR_ROOT);
  CHECK(class_of(MPI_Reduce(in, out, 1, t, MPI_SUM, -1, c)) == MPI_ERR_ROOT);
  CHECK(class_of(MPI_Bcast(MPI_IN_PLACE, 1, t, 0, c)) == MPI_ERR_BUFFER);
  CHECK(class_of(MPI_Scatter(in, 1, t, NULL, 1, t, 0, c)) == MPI_ERR_BUFFER);
  CHECK(class_of(MPI_Gather(in, -1, t, out, 1, t, 0, c)) == MPI_ERR_COUNT);
  CHECK(class_of(MPI_Allgather(in, 2, t, out, 1, t, c)) == MPI_ERR_COUNT);
  CHECK(class_of(MPI_Reduce_scatter(in, out, NULL, t, MPI_SUM, c)) == MPI_ERR_ARG);
  CHECK(MPI_Bcast(out, 1, t, 0, c) == MPI_SUCCESS);
  MPI_Comm_free(&c);
}

static void add_nothing(void *a, void *b, int *count, MPI_Datatype *type) {}

/* No machine has room for a copy of an element with such an extent. */
static void no_room_for_a_user_op(void) {
  MPI_Comm c;
  MPI_Datatype strided, vast;
  MPI_Op op;
  MPI_Comm_dup(MPI_COMM_WORLD, &c), MPI_Comm_set_errhandler(c, MPI_ERRORS_RETURN);
  MPI_Type_vector(2, 1, 2, MPI_DOUBLE, &strided), MPI_Type_create_resized(strided, 0, 1L << 58, &vast);
  MPI_Type_commit(&vast), MPI_Op_create(add_nothing, 1, &op);
  int class = class_of(MPI_Allreduce(in, out, 1, vast, op, c)), found = class == MPI_ERR_NO_MEM;
  /* A rank may hear of another's failure first. */
  CHECK(ranks == 1 || found || class == MPI_ERR_OTHER);
  MPI_Allreduce(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  CHECK(ranks == 1 || found);
  MPI_Op_free(&op), MPI_Type_free(&vast), MPI_Type_free(&strided), MPI_Comm_free(&c);
}

/* Rank 0 revokes it while the others wait in the first barrier. */
static void a_revoked_communicator(void) {
#ifdef MPI_ERR_REVOKED
  int (*revoke)(MPI_Comm) = dlsym(RTLD_DEFAULT, "MPIX_Comm_revoke");
  MPI_Comm c;
  MPI_Comm_dup(MPI_COMM_WORLD, &c), MPI_Comm_set_errhandler(c, MPI_ERRORS_RETURN);
  if (rank == 0) usleep(10000), revoke(c);
  else CHECK(class_of(MPI_Barrier(c)) == MPI_ERR_REVOKED);
  CHECK(class_of(MPI_Bcast(out, 1, MPI_DOUBLE, 0, c)) == MPI_ERR_REVOKED);
  MPI_Barrier(MPI_COMM_WORLD), MPI_Comm_free(&c);
#endif
}

static void other_handlers_are_left_alone(void) {
  MPI_Errhandler world, self;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &world), MPI_Comm_get_errhandler(MPI_COMM_SELF, &self);
  CHECK(world == MPI_ERRORS_ARE_FATAL && self == MPI_ERRORS_ARE_FATAL);
}

int main(void) {
  const Test tests[] = {
      TEST(bad_count), TEST(bad_buffers),       TEST(bad_datatypes),
      TEST(bad_ops),   TEST(other_collectives), TEST(other_handlers_are_left_alone),
      TEST(no_room_for_a_user_op), TEST(a_revoked_communicator),
  };
  return run_suite(tests, LENGTH(tests));
}
