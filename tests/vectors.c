/* The long vectors, in host memory. */
#include "support/suite.h"
#include "support/tree.h"
#include "support/vectors.h"

static void *lend(void *host, size_t bytes) { return host; }
static void take_back(void *host, void *lent, size_t bytes) {}

int main(void) {
  const Test tests[] = {VECTOR_TESTS};
  return run_suite(tests, LENGTH(tests));
}
