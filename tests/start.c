/* Sums three times after starting MPI as the argument says, or commits a fatal error. */
#include <mpi.h>
#include <string.h>

static int wrong_sums(MPI_Comm comm, MPI_Op op) {
  int size, wrong = 0;
  MPI_Comm_size(comm, &size);
  for (int round = 0; round < 3; round++) {
    double x = 1;
    MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, op, comm);
    wrong += x != size;
  }
  return wrong;
}

#if MPI_VERSION >= 4
static int in_a_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  int wrong = wrong_sums(comm, MPI_SUM);
  MPI_Comm_free(&comm), MPI_Group_free(&group), MPI_Session_finalize(&session);
  return wrong;
}
#endif

int main(int argc, char **argv) {
  const char *way = argv[1];
#if MPI_VERSION >= 4
  if (!strcmp(way, "session")) return in_a_session();
#endif
  if (!strcmp(way, "profiled")) PMPI_Init(&argc, &argv);
  else MPI_Init(&argc, &argv);
  int wrong = wrong_sums(MPI_COMM_WORLD, strcmp(way, "fatal") ? MPI_SUM : MPI_BXOR);
  MPI_Finalize();
  return wrong;
}
