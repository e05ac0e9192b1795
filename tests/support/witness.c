/* Preloaded after the drop-in, this counts the collectives that it did not serve itself. It needs
 * no mpi.h, since every argument fits a word, and a function ignores any beyond its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef uintptr_t Word;
typedef int Collective(Word, Word, Word, Word, Word, Word, Word, Word, Word);

atomic_long witness_calls;

#define COUNT(name)                                                                                \
  int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i) {               \
    witness_calls++;                                                                               \
    return ((Collective *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i);                     \
  }
#define BOTH(name) COUNT(MPI_##name) COUNT(PMPI_##name)

BOTH(Allreduce) BOTH(Reduce) BOTH(Reduce_scatter) BOTH(Reduce_scatter_block) BOTH(Scan) BOTH(Exscan)
BOTH(Bcast) BOTH(Allgather) BOTH(Allgatherv) BOTH(Gather) BOTH(Gatherv) BOTH(Scatter) BOTH(Scatterv)

/* MPICH over UCX never yields, so with more ranks than cores each message costs a time slice. */
unsigned ucp_worker_progress(void *worker) {
  static unsigned (*_Atomic vendor)(void *);
  if (!vendor) vendor = dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned done = vendor ? vendor(worker) : 0;
  if (done == 0) sched_yield();
  return done;
}
