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
/* Sums in the last of some sessions, after the others have ended. */
static int in_sessions(int count) {
  MPI_Session sessions[count];
  MPI_Comm comms[count];
  int wrong = 0;
  for (int s = 0; s < count; s++) {
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &sessions[s]);
    MPI_Group_from_session_pset(sessions[s], "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comms[s]);
    MPI_Group_free(&group);
  }
  for (int s = 0; s < count; s++) {
    if (s == count - 1) wrong = wrong_sums(comms[s], MPI_SUM);
    MPI_Comm_free(&comms[s]), MPI_Session_finalize(&sessions[s]);
  }
  return wrong;
}

/* Sums on a group of the world, after a session that only one rank had has ended. */
static int beside_a_session(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group), MPI_Group_free(&group);
  }
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  if (rank == 0) MPI_Session_finalize(&session);
  int wrong = wrong_sums(comm, MPI_SUM);
  MPI_Comm_free(&comm), MPI_Group_free(&group);
  return wrong;
}
#endif

int main(int argc, char **argv) {
  const char *way = argv[1];
#if MPI_VERSION >= 4
  if (!strcmp(way, "session")) return in_sessions(1);
  if (!strcmp(way, "sessions")) return in_sessions(3);
#endif
  if (!strcmp(way, "profiled")) PMPI_Init(&argc, &argv);
  else MPI_Init(&argc, &argv);
#if MPI_VERSION >= 4
  if (!strcmp(way, "beside")) return beside_a_session() + MPI_Finalize();
#endif
  int wrong = wrong_sums(MPI_COMM_WORLD, strcmp(way, "fatal") ? MPI_SUM : MPI_BXOR);
  MPI_Finalize();
  return wrong;
}
