// An error handler that throws, as C++ programs have. The exception must get through the drop-in.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

static void raise_code(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
  MPI_Errhandler handler;
  int value = 0, caught = MPI_SUCCESS;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_create_errhandler(raise_code, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  try {
    MPI_Bcast(&value, 1, MPI_INT, 99, MPI_COMM_WORLD);
  } catch (int code) {
    caught = code;
  }
  MPI_Finalize();
  return caught == MPI_SUCCESS;
}
