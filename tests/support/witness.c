/* Preloaded after the drop-in, this counts the collectives that it did not serve itself. It needs
 * no mpi.h, since every argument fits a word, and a function ignores any beyond its own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

typedef uintptr_t Word;
typedef int Collective(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

atomic_long witness_calls;

#define COUNT(name)                                                                                \
  int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j) {       \
    witness_calls++;                                                                               \
    return ((Collective *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g, h, i, j);                  \
  }
#define ALL(name, lower) COUNT(MPI_##name) COUNT(PMPI_##name) COUNT(MPI_I##lower) COUNT(PMPI_I##lower)

ALL(Allreduce, allreduce) ALL(Reduce, reduce) ALL(Scan, scan) ALL(Exscan, exscan) ALL(Bcast, bcast)
ALL(Reduce_scatter, reduce_scatter) ALL(Reduce_scatter_block, reduce_scatter_block) ALL(Barrier, barrier)
ALL(Allgather, allgather) ALL(Allgatherv, allgatherv) ALL(Gather, gather) ALL(Gatherv, gatherv)
ALL(Scatter, scatter) ALL(Scatterv, scatterv)
ALL(Alltoall, alltoall) ALL(Alltoallv, alltoallv) ALL(Alltoallw, alltoallw)
ALL(Neighbor_allgather, neighbor_allgather) ALL(Neighbor_allgatherv, neighbor_allgatherv)
ALL(Neighbor_alltoall, neighbor_alltoall) ALL(Neighbor_alltoallv, neighbor_alltoallv)
ALL(Neighbor_alltoallw, neighbor_alltoallw)

/* MPICH over UCX never yields, so with more ranks than cores each message costs a time slice. */
unsigned ucp_worker_progress(void *worker) {
  static unsigned (*_Atomic vendor)(void *);
  if (!vendor) vendor = dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned done = vendor ? vendor(worker) : 0;
  if (done == 0) sched_yield();
  return done;
}
