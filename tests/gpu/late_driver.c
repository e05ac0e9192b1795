/* Loads the mock driver after MPI_Init, by the name that the CUDA runtime uses, and sums a vector
 * that rank 0 has on the device. */
#include "../support/suite.h"

static void sum_on_device(void) {
  double host[100], *vector = host;
  FOR(i, LENGTH(host)) host[i] = i + rank;
  int (*copy)(void *, void *, size_t) = NULL;
  if (rank == 0) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*allocate)(double **, size_t) = dlsym(driver, "cuMemAlloc_v2");
    copy = dlsym(driver, "cuMemcpy");
    CHECK(allocate(&vector, sizeof host) == 0 && copy(vector, host, sizeof host) == 0);
  }
  MPI_Allreduce(MPI_IN_PLACE, vector, LENGTH(host), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) copy(host, vector, sizeof host);
  FOR(i, LENGTH(host)) CHECK(host[i] == i * ranks + ranks * (ranks - 1) / 2);
}

int main(void) { return run_suite(&(Test)TEST(sum_on_device), 1); }
