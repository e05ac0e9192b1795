/* One all-reduce of more than 2^31 one-byte elements, for scripts/soak. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static const long count = (1L << 31) + 100004;

/* Depends on every bit of the index. */
static uint8_t noise(long index) { return index * 0x9e3779b97f4a7c15u >> 56; }

#if MPI_VERSION >= 4
static const char *sum(uint8_t *data) {
  MPI_Allreduce_c(MPI_IN_PLACE, data, count, MPI_UINT8_T, MPI_SUM, MPI_COMM_WORLD);
  return "MPI_Allreduce_c";
}
#else
static void add_pairs(void *in, void *inout, int *pairs, MPI_Datatype *type) {
  (void)type;
  for (long i = 0; i < 2L * *pairs; i++) ((uint8_t *)inout)[i] += ((uint8_t *)in)[i];
}

/* A count is an int here, so the elements go in pairs. */
static const char *sum(uint8_t *data) {
  MPI_Datatype pair;
  MPI_Op add;
  MPI_Type_contiguous(2, MPI_UINT8_T, &pair), MPI_Type_commit(&pair);
  MPI_Op_create(add_pairs, 1, &add);
  MPI_Allreduce(MPI_IN_PLACE, data, count / 2, pair, add, MPI_COMM_WORLD);
  MPI_Op_free(&add), MPI_Type_free(&pair);
  return "MPI_Allreduce of pairs";
}
#endif

int main(void) {
  int rank, ranks;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  uint8_t *data = malloc(count);
  if (!data) return perror("malloc"), MPI_Abort(MPI_COMM_WORLD, 1);
  for (long i = 0; i < count; i++) data[i] = noise(i) + rank;
  const char *how = sum(data);
  for (long i = 0; i < count; i++) {
    if (data[i] != (uint8_t)(noise(i) * ranks + ranks * (ranks - 1) / 2)) {
      fprintf(stderr, "element %ld is wrong on rank %d\n", i, rank);
      return MPI_Abort(MPI_COMM_WORLD, 1);
    }
  }
  if (rank == 0) printf("ok: %d ranks, %s, %ld x uint8_t\n", ranks, how, count);
  free(data);
  return MPI_Finalize();
}
