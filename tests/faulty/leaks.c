/* Makes, uses and frees 10,000 communicators. */
#include "common.h"

#include <dirent.h>

typedef struct {
  long resident_kib, descriptors, mappings;
  /* Open MPI gives out the lowest that is free. MPICH runs out of communicators at 2048. */
  MPI_Fint next_handle;
} Usage;

static Usage usage(void) {
  Usage now = {0};
  MPI_Comm next = duplicate(MPI_ERRORS_ARE_FATAL);
  now.next_handle = MPI_Comm_c2f(next), MPI_Comm_free(&next);

  FILE *statm = fopen("/proc/self/statm", "r"), *maps = fopen("/proc/self/maps", "r");
  DIR *descriptors = opendir("/proc/self/fd");
  CHECK(fscanf(statm, "%*d %ld", &now.resident_kib) == 1);
  now.resident_kib *= getpagesize() / 1024;
  for (int c; (c = getc(maps)) != EOF;) now.mappings += c == '\n';
  while (readdir(descriptors)) now.descriptors++;
  fclose(statm), fclose(maps), closedir(descriptors);
  return now;
}

static Usage usage_after(int communicators) {
  FOR(i, communicators) {
    MPI_Comm comm = duplicate(MPI_ERRORS_ARE_FATAL);
    works(comm), MPI_Comm_free(&comm);
  }
  return usage();
}

int main(void) {
  start(MPI_THREAD_SINGLE);
  Usage before = usage_after(1000), after = usage_after(10000);
  fprintf(stderr, "grew by %ld KiB\n", after.resident_kib - before.resident_kib);
  /* The smallest block of the heap, once for each, would be more. */
  CHECK(after.resident_kib - before.resident_kib < 300);
  CHECK(after.descriptors == before.descriptors && after.mappings == before.mappings);
  CHECK(after.next_handle == before.next_handle);
  return finish();
}
