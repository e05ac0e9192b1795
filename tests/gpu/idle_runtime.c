/* Collectives on the host, in a program that has loaded the real libraries that its arguments name, and never uses them. */
#include "../support/suite.h"

static char **libraries;

static void sums_start_nothing(void) {
  int one = 1, sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == ranks && !dlopen("libamdhip64.so", RTLD_LAZY | RTLD_NOLOAD));
  for (char **library = libraries; *library; library++) CHECK(dlopen(*library, RTLD_LAZY));
  MPI_Allreduce(&sum, &one, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(one == ranks * ranks);
}

int main(int argc, char **argv) {
  const Test tests[] = {TEST(sums_start_nothing)};
  libraries = argv + 1;
  return run_suite(tests, LENGTH(tests));
}
