/* Programs that do more than call collectives, as the argument says. Each ends by summing terms of
 * which only the rule exact leaves anything, and prints the sum. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int rank, ranks;

static void require(int holds, const char *what) {
  if (!holds) fprintf(stderr, "rank %d: wrong %s\n", rank, what), exit(1);
}

/* The vendor's own file functions make collective calls, which come back to the drop-in. */
static void share_a_file(void) {
  enum { EACH = 1000 };
  static int own[EACH], all[3 * EACH];
  MPI_File file;
  MPI_Datatype column;
  MPI_Type_vector(EACH, 1, ranks, MPI_INT, &column), MPI_Type_commit(&column);
  for (int i = 0; i < EACH; i++) own[i] = i * ranks + rank;
  int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  MPI_File_open(MPI_COMM_WORLD, "columns", mode, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, rank * sizeof(int), MPI_INT, column, "native", MPI_INFO_NULL);
  MPI_File_write_all(file, own, EACH, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file), MPI_Barrier(MPI_COMM_WORLD), MPI_File_sync(file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_read_all(file, all, 3 * EACH, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  for (int i = 0; i < 3 * EACH; i++) require(all[i] == i, "file");
}

/* The launcher starts the child, and so without the drop-in. */
static void merge_with_a_child(char **argv) {
  MPI_Comm bridge, all;
  int one = 1, sum, size;
  MPI_Comm_get_parent(&bridge);
  int is_child = bridge != MPI_COMM_NULL;
  if (!is_child)
    MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge, MPI_ERRCODES_IGNORE);
  MPI_Intercomm_merge(bridge, is_child, &all), MPI_Comm_size(all, &size);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, all);
  require(sum == size, "sum over both jobs");
  MPI_Comm_free(&all), MPI_Comm_disconnect(&bridge);
}

/* A barrier of two ranks, without a time limit. */
static void meet(void) {
  MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* A broadcast times out on one rank, which unmaps its buffer. Only then does the other come. */
static void free_after_a_failure(void) {
  enum { BYTES = 4 << 20 };
  for (int late = 0; late < 2; late++) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm), MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    char *data = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Bcast(data, 1, MPI_BYTE, 0, comm);
    if (rank == late) meet();
    require(MPI_Bcast(data, BYTES, MPI_BYTE, 0, comm) != MPI_SUCCESS, "outcome");
    mprotect(data, BYTES, PROT_NONE);
    if (rank != late) meet();
    meet();
  }
}

int main(int argc, char **argv) {
  const char *way = argc > 1 ? argv[1] : "";
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (!strcmp(way, "file")) share_a_file();
  if (!strcmp(way, "spawn")) merge_with_a_child(argv);
  if (!strcmp(way, "free")) free_after_a_failure();
  double sum = (double[]){1e16, 1, -1e16}[rank];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("sum %g\n", sum);
  return MPI_Finalize();
}
