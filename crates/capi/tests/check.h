// A failed check ends the program.
#include <ringfold.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR(i, n) for (int i = 0; i < (int)(n); i++)
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == RINGFOLD_SUCCESS)
#define FAILS(call, error, text) \
  CHECK((call) == RINGFOLD_ERROR_##error && strstr(ringfold_last_error(), text))
#define REFUSED(call, text) FAILS(call, ARGUMENT, text)

static void check(int holds, const char *what, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s\n  latest error: %s\n", file, line, what, ringfold_last_error());
  exit(1);
}
