// ringfold on a transport of your own. MPI point-to-point stands in for it here.
//
//   mpicc callbacks.c $(pkg-config --cflags --libs ringfold) && mpirun -n 3 ./a.out
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>

// A ticket is any word that names a transfer, and an MPI_Request fits in one.
static int start_send(void *context, int to, int tag, const void *data, size_t bytes,
                      size_t *ticket) {
  MPI_Request request;
  int error = MPI_Isend(data, (int)bytes, MPI_BYTE, to, tag, *(MPI_Comm *)context, &request);
  *ticket = (size_t)request;
  return error;
}

static int start_receive(void *context, int from, int tag, void *data, size_t capacity,
                         size_t *ticket) {
  MPI_Request request;
  if (from == RINGFOLD_ANY_SOURCE) from = MPI_ANY_SOURCE;
  int error = MPI_Irecv(data, (int)capacity, MPI_BYTE, from, tag, *(MPI_Comm *)context, &request);
  *ticket = (size_t)request;
  return error;
}

static int test(void *context, size_t *ticket, int *done) {
  (void)context;
  MPI_Request request = (MPI_Request)*ticket;
  return MPI_Test(&request, done, MPI_STATUS_IGNORE);
}

static void cancel_receive(void *context, size_t ticket) {
  (void)context;
  MPI_Request request = (MPI_Request)ticket;
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void forget_send(void *context, size_t ticket) {
  (void)context;
  MPI_Request request = (MPI_Request)ticket;
  MPI_Request_free(&request);
}

static void release(void *context) { MPI_Comm_free(context); }

static void check(int status) {
  if (status == RINGFOLD_SUCCESS) return;
  fprintf(stderr, "%s\n", ringfold_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm wire;
  int rank, size;
  MPI_Comm_dup(MPI_COMM_WORLD, &wire);
  MPI_Comm_rank(wire, &rank);
  MPI_Comm_size(wire, &size);

  ringfold_callbacks callbacks = {
      .context = &wire,
      .send = start_send,
      .receive = start_receive,
      .test = test,
      .cancel_receive = cancel_receive,
      .forget_send = forget_send,
      .release = release,
      .any_source = 1,
  };
  ringfold_comm *comm;
  check(ringfold_comm_from_callbacks(&callbacks, rank, size, &comm));

  enum { SITES = 100000 };
  static double field[SITES];
  for (int i = 0; i < SITES; i++) field[i] = i;
  check(ringfold_allreduce(comm, RINGFOLD_IN_PLACE, field, SITES, RINGFOLD_DOUBLE, RINGFOLD_SUM));
  int wrong = 0;
  for (int i = 0; i < SITES; i++) wrong += field[i] != (double)size * i;
  if (rank == 0) printf("%d of %d sums are wrong\n", wrong, SITES);

  check(ringfold_comm_free(&comm));
  MPI_Finalize();
  return wrong > 0;
}
