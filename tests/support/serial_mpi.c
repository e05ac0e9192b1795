/* Stubs such as serial builds link in place of MPI, and a namesake that is no MPI at all. */
#include <string.h>

int MPI_Init(int *argc, char ***argv) { return 0; }

int MPI_Allreduce(const void *in, void *out, int count, int bytes, int op, int comm) {
  memcpy(out, in, (size_t)count * bytes);
  return 0;
}

void mpi_init(long big_number[2]) { big_number[0] = big_number[1] = -1; }

#ifdef UNKNOWN_ABI
int PMPI_Get_library_version(char *text, int *len) { return strcpy(text, "Homemade MPI"), 0; }
#endif
