/* A program that never uses CUDA must not have it loaded. */
#include "../support/suite.h"

static void driver_stays_unloaded(void) {
  static double x[1 << 20];
  MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, x, LENGTH(x), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  CHECK(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
}

int main(void) { return run_suite(&(Test)TEST(driver_stays_unloaded), 1); }
