/* Preloaded, this flips one bit of the first long message that Open MPI's rank 1 writes to a socket. */
#include "common.h"

#include <sys/syscall.h>
#include <sys/uio.h>

enum { LONG_BYTES = 4096 };

ssize_t writev(int descriptor, const struct iovec *parts, int count) {
  static bool has_flipped;
  const char *own = getenv("OMPI_COMM_WORLD_RANK");
  unsigned char *victim = NULL;
  if (!has_flipped && own && is(own, "1"))
    FOR(i, count) if (parts[i].iov_len >= LONG_BYTES) victim = (unsigned char *)parts[i].iov_base + 1001;
  if (victim) *victim ^= 0x10, has_flipped = true;
  ssize_t written = syscall(SYS_writev, descriptor, parts, count);
  if (victim) *victim ^= 0x10;
  return written;
}
