/* Preloaded after the drop-in, this counts the all-reduces that it did not serve itself. It needs
 * no mpi.h, since every argument fits a word. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef uintptr_t Word;
typedef int Allreduce(Word, Word, Word, Word, Word, Word);

atomic_long witness_calls;

#define COUNT(name)                                                                                \
  int name(Word in, Word out, Word count, Word type, Word op, Word comm) {                         \
    witness_calls++;                                                                               \
    return ((Allreduce *)dlsym(RTLD_NEXT, #name))(in, out, count, type, op, comm);                 \
  }

COUNT(MPI_Allreduce)
COUNT(PMPI_Allreduce)

/* MPICH over UCX never yields, so with more ranks than cores each message costs a time slice. */
unsigned ucp_worker_progress(void *worker) {
  static unsigned (*_Atomic vendor)(void *);
  if (!vendor) vendor = dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned done = vendor ? vendor(worker) : 0;
  if (done == 0) sched_yield();
  return done;
}
