// ringfold: fast, bitwise reproducible collectives.
//
// - Calls return RINGFOLD_SUCCESS or an error number, which ringfold_last_error explains.
// - All members of a communicator make the same collective calls in the same order. A call with bad
//   arguments is refused, touches no buffer and does not count. A later failure is for good.
// - One thread at a time uses a handle, except in ringfold_comm_abort.
// - Counts and offsets are in elements. Buffers lie in host or GPU memory, at any alignment. One that
//   is empty, or that a rank does not use, may be null. `send` and `recv` overlap only in place.
// - A call that returns a request keeps its buffers until it ends, but copies its lists. If it makes
//   a communicator, the test or wait that finds it ended sets `*created`.
// - A function that ends in `_init` makes a persistent request, which keeps its buffers and the rule that
//   is in force. It sends nothing, and may be started any number of times.
// - A function that starts with `ringfold_enqueue_` puts its call in a cudaStream_t, which may be being captured
//   in a graph, and returns. Its buffers are on the device. ringfold_comm_poll reports a later failure.

#ifndef RINGFOLD_H
#define RINGFOLD_H

// Generated from crates/capi. To refresh: UPDATE=1 cargo test -p ringfold-capi

#include <stddef.h>
#include <stdint.h>

// Stands for a buffer whose data lies in the call's other buffer.
#define RINGFOLD_IN_PLACE ((void *)UINTPTR_MAX)

// These take an MPI_Comm of any MPI, whether that is a pointer or an int.
#define ringfold_comm_from_mpi(mpi_comm, created) \
  ringfold_comm_from_mpi_handle((size_t)(mpi_comm), created)
#define ringfold_comm_ifrom_mpi(mpi_comm, created, request) \
  ringfold_comm_ifrom_mpi_handle((size_t)(mpi_comm), created, request)
#define ringfold_comm_from_mpi_with(mpi_comm, settings, created) \
  ringfold_comm_from_mpi_with_handle((size_t)(mpi_comm), settings, created)
#define ringfold_comm_ifrom_mpi_with(mpi_comm, settings, created, request) \
  ringfold_comm_ifrom_mpi_with_handle((size_t)(mpi_comm), settings, created, request)

// The size of an accumulator.
#define RINGFOLD_ACCUMULATOR_WORDS 142

// The `from` of a receive that takes a message from any rank.
#define RINGFOLD_ANY_SOURCE -1

// The node of a rank whose transport does not know it.
#define RINGFOLD_NO_NODE -1

// The color of a rank that wants no part in a split.
#define RINGFOLD_NO_COLOR -1

// The axis of a dimension that is not divided.
#define RINGFOLD_WHOLE -1

// Not an error.
#define RINGFOLD_SUCCESS 0

// A bad handle, buffer, count, root, constant, grid or axis.
#define RINGFOLD_ERROR_ARGUMENT 1

// An op that does not suit the type, or the caller's own op has failed.
#define RINGFOLD_ERROR_OP 2

// A bad setting, in the environment or in code, or ranks with different ones.
#define RINGFOLD_ERROR_SETTING 3

// Ranks made different calls.
#define RINGFOLD_ERROR_MISMATCH 4

// Messages could not be moved, or a peer has failed or gone.
#define RINGFOLD_ERROR_TRANSPORT 5

// A GPU or its driver failed.
#define RINGFOLD_ERROR_DEVICE 6

// A wait outlasted RINGFOLD_TIMEOUT.
#define RINGFOLD_ERROR_TIMEOUT 7

// This rank aborted the communicator.
#define RINGFOLD_ERROR_ABORTED 8

// A bug in ringfold.
#define RINGFOLD_ERROR_INTERNAL 9

// One rank's membership in a group of ranks on a processor grid.
typedef struct ringfold_comm ringfold_comm;

// A row-major array of up to 8 dimensions, cut into a part for each rank of a grid. A part is a dense row-major array
// whose indices keep their order. Any number of threads may use a partition at once.
typedef struct ringfold_partition ringfold_partition;

// A buffer that is registered.
typedef struct ringfold_registration ringfold_registration;

// A call in flight. It advances while the thread that started it tests or waits for anything. A null
// request counts as one that has ended well, and so does a persistent one that has not been started.
typedef struct ringfold_request ringfold_request;

// Settings for the functions that make a communicator and end in `_with`. Those copy them, and take null for the
// environment's.
typedef struct ringfold_settings ringfold_settings;

// One rank's part in moving a partitioned array, each of whose sites has `count` elements of some type. Making one
// sends nothing. Running one is collective, on the communicator that it was made for.
typedef struct ringfold_transfer ringfold_transfer;

// The type of an element.
typedef int ringfold_type;

// A reduction.
typedef int ringfold_op;

// An exact sum that is not yet rounded. It does not depend on the order of its terms, nor on how
// they were shared among accumulators. It is plain data: copy it freely, and never free it. All
// zeros is the sum of nothing.
typedef struct ringfold_accumulator {
  // Private.
  int64_t words[RINGFOLD_ACCUMULATOR_WORDS];
} ringfold_accumulator;

// The order of additions in a floating-point sum.
typedef int ringfold_rule;

// A transport of non-blocking, tagged messages that nothing but ringfold uses.
//
// Between two ranks, sends and receives with the same tag match in the order in which they were
// started. A send need not complete before its receive has started. Callbacks run on the threads
// that call ringfold, must not call it themselves, and return 0 or an error number of their own.
// Fields marked optional may be zero.
typedef struct ringfold_callbacks {
  // The first argument of each callback.
  void *context;
  // Starts a send, and names it with any `ticket`.
  int (*send)(void *context, int to, int tag, const void *data, size_t bytes, size_t *ticket);
  // Starts receiving a message of at most `capacity` bytes, and names that with any `ticket`.
  int (*receive)(void *context, int from, int tag, void *data, size_t capacity, size_t *ticket);
  // Lets all transfers make progress, and sets `done` if this one has completed, which spends its
  // ticket. It may change the ticket.
  int (*test)(void *context, size_t *ticket, int *done);
  // Withdraws a receive, whose buffer must not be written afterwards.
  void (*cancel_receive)(void *context, size_t ticket);
  // Stops watching a send, which may or may not complete.
  void (*forget_send)(void *context, size_t ticket);
  // Optional. Called when the thread can do nothing until a transfer completes; it may wait for one.
  void (*idle)(void *context);
  // Optional. Called once, last: when creation fails, or when the communicator and all those made
  // from it have been freed.
  void (*release)(void *context);
  // Optional. Nonzero if `receive` takes RINGFOLD_ANY_SOURCE. Without that, a rank that fails or
  // disagrees cannot always release the others.
  int any_source;
  // Optional. The largest tag, if not 32767. Each live communicator takes one.
  int largest_tag;
} ringfold_callbacks;

// What the terms of an exact total are.
typedef int ringfold_total;

// A rank's terms of one among several totals.
typedef struct ringfold_terms {
  // The same on every rank.
  ringfold_total total;
  // An array.
  const void *x;
  // Only a dot product has a second.
  const void *y;
} ringfold_terms;

// Sets `right[i] = left[i] op right[i]` for `count` elements, and returns 0, or else a number that fails the call.
// `left` stems from lower ranks. Both are in host memory, and aligned for any type of their size.
// It may run on any thread that is in a call of ringfold's, and must neither make such a call nor throw.
typedef int (*ringfold_combine)(const void *left, void *right, size_t count, void *context);

// int8_t
#define RINGFOLD_INT8 100

// int16_t
#define RINGFOLD_INT16 101

// int32_t
#define RINGFOLD_INT32 102

// int64_t
#define RINGFOLD_INT64 103

// uint8_t, and plain bytes
#define RINGFOLD_UINT8 104

// uint16_t
#define RINGFOLD_UINT16 105

// uint32_t
#define RINGFOLD_UINT32 106

// uint64_t
#define RINGFOLD_UINT64 107

// IEEE 754 binary16
#define RINGFOLD_FLOAT16 108

// bfloat16
#define RINGFOLD_BFLOAT16 109

// float
#define RINGFOLD_FLOAT 110

// double
#define RINGFOLD_DOUBLE 111

// float _Complex
#define RINGFOLD_COMPLEX_FLOAT 112

// double _Complex
#define RINGFOLD_COMPLEX_DOUBLE 113

// An int32_t value, then an int32_t index.
#define RINGFOLD_INT32_INT32 114

// A float value, then an int32_t index.
#define RINGFOLD_FLOAT_INT32 115

// A float value, then a float index.
#define RINGFOLD_FLOAT_FLOAT 116

// A double value, then a double index.
#define RINGFOLD_DOUBLE_DOUBLE 117

// An int16_t value, then an int32_t index, in 6 bytes.
#define RINGFOLD_PACKED_INT16_INT32 118

// An int64_t value, then an int32_t index, in 12 bytes.
#define RINGFOLD_PACKED_INT64_INT32 119

// A double value, then an int32_t index, in 12 bytes.
#define RINGFOLD_PACKED_DOUBLE_INT32 120

// The element of an op from ringfold_op_create. It goes only with that.
#define RINGFOLD_CUSTOM 199

// Addition. Integers wrap.
#define RINGFOLD_SUM 200

// Multiplication. Integers wrap.
#define RINGFOLD_PROD 201

// The least value; NaN if there is one.
#define RINGFOLD_MIN 202

// The greatest value; NaN if there is one.
#define RINGFOLD_MAX 203

// Logical and.
#define RINGFOLD_LAND 204

// Logical or.
#define RINGFOLD_LOR 205

// Logical exclusive or.
#define RINGFOLD_LXOR 206

// Bitwise and.
#define RINGFOLD_BAND 207

// Bitwise or.
#define RINGFOLD_BOR 208

// Bitwise exclusive or.
#define RINGFOLD_BXOR 209

// The least value, with the lowest index that holds it.
#define RINGFOLD_MINLOC 210

// The greatest value, with the lowest index that holds it.
#define RINGFOLD_MAXLOC 211

// What a `ringfold_op` is once it has been freed.
#define RINGFOLD_NO_OP 0

// Pairwise along each dimension of the grid, last first.
#define RINGFOLD_ORDERED 300

// From neighbour to neighbour round each ring.
#define RINGFOLD_RELAY 301

// The true sum, rounded once.
#define RINGFOLD_EXACT 302

// Those of ringfold_exact_sum.
#define RINGFOLD_TOTAL_SUM 400

// Those of ringfold_exact_dot.
#define RINGFOLD_TOTAL_DOT 401

// Those of ringfold_exact_norm2.
#define RINGFOLD_TOTAL_NORM2 402

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Gives every rank the reduction of all ranks' `count` elements. In place, `send` is
// RINGFOLD_IN_PLACE or equals `recv`.
int ringfold_allreduce(struct ringfold_comm *comm,
                       const void *send,
                       void *recv,
                       size_t count,
                       ringfold_type type,
                       ringfold_op op);

// Starts ringfold_allreduce.
int ringfold_iallreduce(struct ringfold_comm *comm,
                        const void *send,
                        void *recv,
                        size_t count,
                        ringfold_type type,
                        ringfold_op op,
                        struct ringfold_request **request);

// Prepares ringfold_allreduce.
int ringfold_allreduce_init(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            ringfold_op op,
                            struct ringfold_request **request);

// Enqueues ringfold_allreduce.
int ringfold_enqueue_allreduce(struct ringfold_comm *comm,
                               const void *send,
                               void *recv,
                               size_t count,
                               ringfold_type type,
                               ringfold_op op,
                               void *stream);

// As ringfold_allreduce, with the same bits, but only the root's `recv` is written.
int ringfold_reduce(struct ringfold_comm *comm,
                    const void *send,
                    void *recv,
                    size_t count,
                    ringfold_type type,
                    ringfold_op op,
                    int root);

// Starts ringfold_reduce.
int ringfold_ireduce(struct ringfold_comm *comm,
                     const void *send,
                     void *recv,
                     size_t count,
                     ringfold_type type,
                     ringfold_op op,
                     int root,
                     struct ringfold_request **request);

// Prepares ringfold_reduce.
int ringfold_reduce_init(struct ringfold_comm *comm,
                         const void *send,
                         void *recv,
                         size_t count,
                         ringfold_type type,
                         ringfold_op op,
                         int root,
                         struct ringfold_request **request);

// Enqueues ringfold_reduce.
int ringfold_enqueue_reduce(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            ringfold_op op,
                            int root,
                            void *stream);

// As ringfold_allreduce, over the ranks up to and including this one.
int ringfold_scan(struct ringfold_comm *comm,
                  const void *send,
                  void *recv,
                  size_t count,
                  ringfold_type type,
                  ringfold_op op);

// Starts ringfold_scan.
int ringfold_iscan(struct ringfold_comm *comm,
                   const void *send,
                   void *recv,
                   size_t count,
                   ringfold_type type,
                   ringfold_op op,
                   struct ringfold_request **request);

// Prepares ringfold_scan.
int ringfold_scan_init(struct ringfold_comm *comm,
                       const void *send,
                       void *recv,
                       size_t count,
                       ringfold_type type,
                       ringfold_op op,
                       struct ringfold_request **request);

// Enqueues ringfold_scan.
int ringfold_enqueue_scan(struct ringfold_comm *comm,
                          const void *send,
                          void *recv,
                          size_t count,
                          ringfold_type type,
                          ringfold_op op,
                          void *stream);

// As ringfold_allreduce, over the ranks before this one. Rank 0's `recv` is not written.
int ringfold_exscan(struct ringfold_comm *comm,
                    const void *send,
                    void *recv,
                    size_t count,
                    ringfold_type type,
                    ringfold_op op);

// Starts ringfold_exscan.
int ringfold_iexscan(struct ringfold_comm *comm,
                     const void *send,
                     void *recv,
                     size_t count,
                     ringfold_type type,
                     ringfold_op op,
                     struct ringfold_request **request);

// Prepares ringfold_exscan.
int ringfold_exscan_init(struct ringfold_comm *comm,
                         const void *send,
                         void *recv,
                         size_t count,
                         ringfold_type type,
                         ringfold_op op,
                         struct ringfold_request **request);

// Enqueues ringfold_exscan.
int ringfold_enqueue_exscan(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            ringfold_op op,
                            void *stream);

// Reduces `count` elements for each rank, and gives each its chunk, with ringfold_allreduce's
// bits. In place, `recv` is RINGFOLD_IN_PLACE, and the result replaces this rank's chunk of `send`.
int ringfold_reduce_scatter(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            ringfold_op op);

// Starts ringfold_reduce_scatter.
int ringfold_ireduce_scatter(struct ringfold_comm *comm,
                             const void *send,
                             void *recv,
                             size_t count,
                             ringfold_type type,
                             ringfold_op op,
                             struct ringfold_request **request);

// Prepares ringfold_reduce_scatter.
int ringfold_reduce_scatter_init(struct ringfold_comm *comm,
                                 const void *send,
                                 void *recv,
                                 size_t count,
                                 ringfold_type type,
                                 ringfold_op op,
                                 struct ringfold_request **request);

// Enqueues ringfold_reduce_scatter.
int ringfold_enqueue_reduce_scatter(struct ringfold_comm *comm,
                                    const void *send,
                                    void *recv,
                                    size_t count,
                                    ringfold_type type,
                                    ringfold_op op,
                                    void *stream);

// As ringfold_reduce_scatter, with `counts[r]` elements for rank r.
int ringfold_reduce_scatterv(struct ringfold_comm *comm,
                             const void *send,
                             void *recv,
                             const size_t *counts,
                             ringfold_type type,
                             ringfold_op op);

// Starts ringfold_reduce_scatterv.
int ringfold_ireduce_scatterv(struct ringfold_comm *comm,
                              const void *send,
                              void *recv,
                              const size_t *counts,
                              ringfold_type type,
                              ringfold_op op,
                              struct ringfold_request **request);

// Prepares ringfold_reduce_scatterv.
int ringfold_reduce_scatterv_init(struct ringfold_comm *comm,
                                  const void *send,
                                  void *recv,
                                  const size_t *counts,
                                  ringfold_type type,
                                  ringfold_op op,
                                  struct ringfold_request **request);

// Enqueues ringfold_reduce_scatterv.
int ringfold_enqueue_reduce_scatterv(struct ringfold_comm *comm,
                                     const void *send,
                                     void *recv,
                                     const size_t *counts,
                                     ringfold_type type,
                                     ringfold_op op,
                                     void *stream);

// Copies the root's `count` elements to every rank.
int ringfold_bcast(struct ringfold_comm *comm,
                   void *buffer,
                   size_t count,
                   ringfold_type type,
                   int root);

// Starts ringfold_bcast.
int ringfold_ibcast(struct ringfold_comm *comm,
                    void *buffer,
                    size_t count,
                    ringfold_type type,
                    int root,
                    struct ringfold_request **request);

// Prepares ringfold_bcast.
int ringfold_bcast_init(struct ringfold_comm *comm,
                        void *buffer,
                        size_t count,
                        ringfold_type type,
                        int root,
                        struct ringfold_request **request);

// Enqueues ringfold_bcast.
int ringfold_enqueue_bcast(struct ringfold_comm *comm,
                           void *buffer,
                           size_t count,
                           ringfold_type type,
                           int root,
                           void *stream);

// Gives every rank the `count` elements of each, in rank order. In place, `send` is
// RINGFOLD_IN_PLACE, and this rank's chunk is already in `recv`.
int ringfold_allgather(struct ringfold_comm *comm,
                       const void *send,
                       void *recv,
                       size_t count,
                       ringfold_type type);

// Starts ringfold_allgather.
int ringfold_iallgather(struct ringfold_comm *comm,
                        const void *send,
                        void *recv,
                        size_t count,
                        ringfold_type type,
                        struct ringfold_request **request);

// Prepares ringfold_allgather.
int ringfold_allgather_init(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            struct ringfold_request **request);

// Enqueues ringfold_allgather.
int ringfold_enqueue_allgather(struct ringfold_comm *comm,
                               const void *send,
                               void *recv,
                               size_t count,
                               ringfold_type type,
                               void *stream);

// As ringfold_allgather, with rank r's `counts[r]` elements at element `offsets[r]` of `recv`.
// If `offsets` is null, the chunks follow one another.
int ringfold_allgatherv(struct ringfold_comm *comm,
                        const void *send,
                        void *recv,
                        const size_t *counts,
                        const size_t *offsets,
                        ringfold_type type);

// Starts ringfold_allgatherv.
int ringfold_iallgatherv(struct ringfold_comm *comm,
                         const void *send,
                         void *recv,
                         const size_t *counts,
                         const size_t *offsets,
                         ringfold_type type,
                         struct ringfold_request **request);

// Prepares ringfold_allgatherv.
int ringfold_allgatherv_init(struct ringfold_comm *comm,
                             const void *send,
                             void *recv,
                             const size_t *counts,
                             const size_t *offsets,
                             ringfold_type type,
                             struct ringfold_request **request);

// Enqueues ringfold_allgatherv.
int ringfold_enqueue_allgatherv(struct ringfold_comm *comm,
                                const void *send,
                                void *recv,
                                const size_t *counts,
                                const size_t *offsets,
                                ringfold_type type,
                                void *stream);

// As ringfold_allgather, but only the root has a `recv`.
int ringfold_gather(struct ringfold_comm *comm,
                    const void *send,
                    void *recv,
                    size_t count,
                    ringfold_type type,
                    int root);

// Starts ringfold_gather.
int ringfold_igather(struct ringfold_comm *comm,
                     const void *send,
                     void *recv,
                     size_t count,
                     ringfold_type type,
                     int root,
                     struct ringfold_request **request);

// Prepares ringfold_gather.
int ringfold_gather_init(struct ringfold_comm *comm,
                         const void *send,
                         void *recv,
                         size_t count,
                         ringfold_type type,
                         int root,
                         struct ringfold_request **request);

// Enqueues ringfold_gather.
int ringfold_enqueue_gather(struct ringfold_comm *comm,
                            const void *send,
                            void *recv,
                            size_t count,
                            ringfold_type type,
                            int root,
                            void *stream);

// As ringfold_allgatherv, but only the root has `recv`, `counts` and `offsets`. Each rank gives its
// own `count`, which is ignored in place.
int ringfold_gatherv(struct ringfold_comm *comm,
                     const void *send,
                     size_t count,
                     void *recv,
                     const size_t *counts,
                     const size_t *offsets,
                     ringfold_type type,
                     int root);

// Starts ringfold_gatherv.
int ringfold_igatherv(struct ringfold_comm *comm,
                      const void *send,
                      size_t count,
                      void *recv,
                      const size_t *counts,
                      const size_t *offsets,
                      ringfold_type type,
                      int root,
                      struct ringfold_request **request);

// Prepares ringfold_gatherv.
int ringfold_gatherv_init(struct ringfold_comm *comm,
                          const void *send,
                          size_t count,
                          void *recv,
                          const size_t *counts,
                          const size_t *offsets,
                          ringfold_type type,
                          int root,
                          struct ringfold_request **request);

// Enqueues ringfold_gatherv.
int ringfold_enqueue_gatherv(struct ringfold_comm *comm,
                             const void *send,
                             size_t count,
                             void *recv,
                             const size_t *counts,
                             const size_t *offsets,
                             ringfold_type type,
                             int root,
                             void *stream);

// The reverse of ringfold_gather. In place, the root's `recv` is RINGFOLD_IN_PLACE.
int ringfold_scatter(struct ringfold_comm *comm,
                     const void *send,
                     void *recv,
                     size_t count,
                     ringfold_type type,
                     int root);

// Starts ringfold_scatter.
int ringfold_iscatter(struct ringfold_comm *comm,
                      const void *send,
                      void *recv,
                      size_t count,
                      ringfold_type type,
                      int root,
                      struct ringfold_request **request);

// Prepares ringfold_scatter.
int ringfold_scatter_init(struct ringfold_comm *comm,
                          const void *send,
                          void *recv,
                          size_t count,
                          ringfold_type type,
                          int root,
                          struct ringfold_request **request);

// Enqueues ringfold_scatter.
int ringfold_enqueue_scatter(struct ringfold_comm *comm,
                             const void *send,
                             void *recv,
                             size_t count,
                             ringfold_type type,
                             int root,
                             void *stream);

// The reverse of ringfold_gatherv. In place, the root's `recv` is RINGFOLD_IN_PLACE.
int ringfold_scatterv(struct ringfold_comm *comm,
                      const void *send,
                      const size_t *counts,
                      const size_t *offsets,
                      void *recv,
                      size_t count,
                      ringfold_type type,
                      int root);

// Starts ringfold_scatterv.
int ringfold_iscatterv(struct ringfold_comm *comm,
                       const void *send,
                       const size_t *counts,
                       const size_t *offsets,
                       void *recv,
                       size_t count,
                       ringfold_type type,
                       int root,
                       struct ringfold_request **request);

// Prepares ringfold_scatterv.
int ringfold_scatterv_init(struct ringfold_comm *comm,
                           const void *send,
                           const size_t *counts,
                           const size_t *offsets,
                           void *recv,
                           size_t count,
                           ringfold_type type,
                           int root,
                           struct ringfold_request **request);

// Enqueues ringfold_scatterv.
int ringfold_enqueue_scatterv(struct ringfold_comm *comm,
                              const void *send,
                              const size_t *counts,
                              const size_t *offsets,
                              void *recv,
                              size_t count,
                              ringfold_type type,
                              int root,
                              void *stream);

// Gives rank r the r-th `count` elements of every rank's `send`, in rank order. In place, `send` is
// RINGFOLD_IN_PLACE or equals `recv`.
int ringfold_alltoall(struct ringfold_comm *comm,
                      const void *send,
                      void *recv,
                      size_t count,
                      ringfold_type type);

// Starts ringfold_alltoall.
int ringfold_ialltoall(struct ringfold_comm *comm,
                       const void *send,
                       void *recv,
                       size_t count,
                       ringfold_type type,
                       struct ringfold_request **request);

// Prepares ringfold_alltoall.
int ringfold_alltoall_init(struct ringfold_comm *comm,
                           const void *send,
                           void *recv,
                           size_t count,
                           ringfold_type type,
                           struct ringfold_request **request);

// Enqueues ringfold_alltoall.
int ringfold_enqueue_alltoall(struct ringfold_comm *comm,
                              const void *send,
                              void *recv,
                              size_t count,
                              ringfold_type type,
                              void *stream);

// As ringfold_alltoall, with counts and offsets for each buffer, as in ringfold_allgatherv. In place,
// `send` is RINGFOLD_IN_PLACE, and its lists are ignored.
int ringfold_alltoallv(struct ringfold_comm *comm,
                       const void *send,
                       const size_t *send_counts,
                       const size_t *send_offsets,
                       void *recv,
                       const size_t *counts,
                       const size_t *offsets,
                       ringfold_type type);

// Starts ringfold_alltoallv.
int ringfold_ialltoallv(struct ringfold_comm *comm,
                        const void *send,
                        const size_t *send_counts,
                        const size_t *send_offsets,
                        void *recv,
                        const size_t *counts,
                        const size_t *offsets,
                        ringfold_type type,
                        struct ringfold_request **request);

// Prepares ringfold_alltoallv.
int ringfold_alltoallv_init(struct ringfold_comm *comm,
                            const void *send,
                            const size_t *send_counts,
                            const size_t *send_offsets,
                            void *recv,
                            const size_t *counts,
                            const size_t *offsets,
                            ringfold_type type,
                            struct ringfold_request **request);

// Enqueues ringfold_alltoallv.
int ringfold_enqueue_alltoallv(struct ringfold_comm *comm,
                               const void *send,
                               const size_t *send_counts,
                               const size_t *send_offsets,
                               void *recv,
                               const size_t *counts,
                               const size_t *offsets,
                               ringfold_type type,
                               void *stream);

// Returns once every rank has called it.
int ringfold_barrier(struct ringfold_comm *comm);

// Starts ringfold_barrier.
int ringfold_ibarrier(struct ringfold_comm *comm, struct ringfold_request **request);

// Prepares ringfold_barrier.
int ringfold_barrier_init(struct ringfold_comm *comm, struct ringfold_request **request);

// Enqueues ringfold_barrier.
int ringfold_enqueue_barrier(struct ringfold_comm *comm, void *stream);

// Makes `sum` the sum of nothing.
int ringfold_accumulator_init(struct ringfold_accumulator *sum);

// Adds one term. An array is many times faster.
int ringfold_accumulator_add(struct ringfold_accumulator *sum, double term);

// Adds the exact product of two factors.
int ringfold_accumulator_add_product(struct ringfold_accumulator *sum, double x, double y);

// Adds an aligned array of floating-point reals in host memory.
int ringfold_accumulator_add_array(struct ringfold_accumulator *sum,
                                   const void *x,
                                   size_t count,
                                   ringfold_type type);

// Adds the exact products x[i] * y[i] of two such arrays.
int ringfold_accumulator_add_products(struct ringfold_accumulator *sum,
                                      const void *x,
                                      const void *y,
                                      size_t count,
                                      ringfold_type type);

// Likewise the exact products conj(x[i]) * y[i] of complex arrays, whose real and imaginary parts have an accumulator each.
int ringfold_accumulator_add_complex_products(struct ringfold_accumulator *real,
                                              struct ringfold_accumulator *imaginary,
                                              const void *x,
                                              const void *y,
                                              size_t count,
                                              ringfold_type type);

// Adds all the terms of `other`.
int ringfold_accumulator_merge(struct ringfold_accumulator *sum,
                               const struct ringfold_accumulator *other);

// Merges each of `count` accumulators with its counterparts on all other ranks, in one all-reduce.
int ringfold_accumulator_allreduce(struct ringfold_comm *comm,
                                   struct ringfold_accumulator *sums,
                                   size_t count);

// Starts ringfold_accumulator_allreduce.
int ringfold_accumulator_iallreduce(struct ringfold_comm *comm,
                                    struct ringfold_accumulator *sums,
                                    size_t count,
                                    struct ringfold_request **request);

// The sum so far, rounded once to a real floating-point type.
int ringfold_accumulator_round(const struct ringfold_accumulator *sum,
                               void *result,
                               ringfold_type type);

// This member's rank.
int ringfold_comm_rank(struct ringfold_comm *comm, int *rank);

// The number of members.
int ringfold_comm_size(struct ringfold_comm *comm, int *size);

// The grid's number of dimensions, and as many of its extents as there is `capacity` for.
int ringfold_comm_grid(struct ringfold_comm *comm, int capacity, int *extents, int *dimensions);

// The rule for floating-point sums.
int ringfold_comm_rule(struct ringfold_comm *comm, ringfold_rule *rule);

// Changes the rule for later calls. Every member must do the same.
int ringfold_comm_set_rule(struct ringfold_comm *comm, ringfold_rule rule);

// Names the cudaStream_t whose work later calls wait for, before they touch buffers on a GPU or in
// pinned memory. At first that is null, the default stream.
int ringfold_comm_set_stream(struct ringfold_comm *comm, void *stream);

// Advances calls in flight, looks for news from other members, and returns the error that has
// failed the communicator, if one has.
int ringfold_comm_poll(struct ringfold_comm *comm);

// Fails the communicator: its calls in flight end with an error, and so do other members'. It must
// still be freed. Another thread may call this during a call, if that thread may use the transport.
int ringfold_comm_abort(struct ringfold_comm *comm);

// Waits for the calls in flight, frees the communicator unless it is null, and sets it to null.
int ringfold_comm_free(struct ringfold_comm **comm);

// A communicator of the ranks of an MPI intracommunicator, on its Cartesian topology if it has one.
// Collective. Use and free it only where MPI may be called. See the macro ringfold_comm_from_mpi.
int ringfold_comm_from_mpi_handle(size_t handle, struct ringfold_comm **created);

// Starts ringfold_comm_from_mpi_handle. This form duplicates the MPI communicator, and so runs its
// attribute callbacks.
int ringfold_comm_ifrom_mpi_handle(size_t handle,
                                   struct ringfold_comm **created,
                                   struct ringfold_request **request);

// As ringfold_comm_from_mpi_handle, with these settings.
int ringfold_comm_from_mpi_with_handle(size_t handle,
                                       const struct ringfold_settings *settings,
                                       struct ringfold_comm **created);

// Starts ringfold_comm_from_mpi_with_handle.
int ringfold_comm_ifrom_mpi_with_handle(size_t handle,
                                        const struct ringfold_settings *settings,
                                        struct ringfold_comm **created,
                                        struct ringfold_request **request);

// As ringfold_comm_from_mpi_handle, from an MPI_Fint.
int ringfold_comm_from_mpi_fortran(int handle, struct ringfold_comm **created);

// Starts ringfold_comm_from_mpi_fortran.
int ringfold_comm_ifrom_mpi_fortran(int handle,
                                    struct ringfold_comm **created,
                                    struct ringfold_request **request);

// As ringfold_comm_from_mpi_fortran, with these settings.
int ringfold_comm_from_mpi_with_fortran(int handle,
                                        const struct ringfold_settings *settings,
                                        struct ringfold_comm **created);

// Starts ringfold_comm_from_mpi_with_fortran.
int ringfold_comm_ifrom_mpi_with_fortran(int handle,
                                         const struct ringfold_settings *settings,
                                         struct ringfold_comm **created,
                                         struct ringfold_request **request);

// A communicator on the caller's own transport, which carries all its messages. Collective.
int ringfold_comm_from_callbacks(const struct ringfold_callbacks *callbacks,
                                 int rank,
                                 int size,
                                 struct ringfold_comm **created);

// Starts ringfold_comm_from_callbacks.
int ringfold_comm_ifrom_callbacks(const struct ringfold_callbacks *callbacks,
                                  int rank,
                                  int size,
                                  struct ringfold_comm **created,
                                  struct ringfold_request **request);

// As ringfold_comm_from_callbacks, with these settings. Ranks that give the same `node`, which is any number but
// RINGFOLD_NO_NODE, are on one node, and schedules keep traffic within it.
int ringfold_comm_from_callbacks_with(const struct ringfold_callbacks *callbacks,
                                      int rank,
                                      int size,
                                      int node,
                                      const struct ringfold_settings *settings,
                                      struct ringfold_comm **created);

// Starts ringfold_comm_from_callbacks_with.
int ringfold_comm_ifrom_callbacks_with(const struct ringfold_callbacks *callbacks,
                                       int rank,
                                       int size,
                                       int node,
                                       const struct ringfold_settings *settings,
                                       struct ringfold_comm **created,
                                       struct ringfold_request **request);

// Fills `comms` with a communicator for each of `size` ranks in this process. Give each to a thread,
// or drive several from one thread with non-blocking calls.
int ringfold_comm_from_threads(int size,
                               struct ringfold_comm **comms);

// As ringfold_comm_from_threads, with these settings.
int ringfold_comm_from_threads_with(int size,
                                    const struct ringfold_settings *settings,
                                    struct ringfold_comm **comms);

// A communicator of the ranks that give the same `color`, sorted by `key` and then by rank, on the
// default grid. A rank that gives RINGFOLD_NO_COLOR gets null. Collective.
int ringfold_comm_split(struct ringfold_comm *comm,
                        int color,
                        int key,
                        struct ringfold_comm **created);

// Starts ringfold_comm_split.
int ringfold_comm_isplit(struct ringfold_comm *comm,
                         int color,
                         int key,
                         struct ringfold_comm **created,
                         struct ringfold_request **request);

// A communicator of the ranks that differ from this one only along `count` of the grid's `axes`,
// which are numbered from 0. Collective.
int ringfold_comm_along(struct ringfold_comm *comm,
                        int count,
                        const int *axes,
                        struct ringfold_comm **created);

// Starts ringfold_comm_along.
int ringfold_comm_ialong(struct ringfold_comm *comm,
                         int count,
                         const int *axes,
                         struct ringfold_comm **created,
                         struct ringfold_request **request);

// A communicator of the same ranks, row-major on the grid with these `count` extents. Collective.
int ringfold_comm_with_grid(struct ringfold_comm *comm,
                            int count,
                            const int *extents,
                            struct ringfold_comm **created);

// Starts ringfold_comm_with_grid.
int ringfold_comm_iwith_grid(struct ringfold_comm *comm,
                             int count,
                             const int *extents,
                             struct ringfold_comm **created,
                             struct ringfold_request **request);

// Gives every rank the true sum of all ranks' elements, rounded once, whatever the rule. Counts may
// differ. The type is a real or complex floating-point one, and `x` is aligned for its real
// part. `result` is one such element, in host memory.
int ringfold_exact_sum(struct ringfold_comm *comm,
                       const void *x,
                       void *result,
                       size_t count,
                       ringfold_type type);

// As ringfold_exact_sum, of the exact products conj(x[i]) * y[i].
int ringfold_exact_dot(struct ringfold_comm *comm,
                       const void *x,
                       const void *y,
                       void *result,
                       size_t count,
                       ringfold_type type);

// As ringfold_exact_sum, of |x[i]|^2: the squared norm. `result` is real, even if `x` is complex.
int ringfold_exact_norm2(struct ringfold_comm *comm,
                         const void *x,
                         void *result,
                         size_t count,
                         ringfold_type type);

// Several `totals` in one all-reduce: `results[k]` is that of `terms[k]`. All arrays have `count` elements of one type,
// which is also that of the results. So the norm of a complex array has the imaginary part 0.
int ringfold_exact_totals(struct ringfold_comm *comm,
                          int totals,
                          const struct ringfold_terms *terms,
                          void *results,
                          size_t count,
                          ringfold_type type);

// Starts ringfold_exact_sum. The terms have been added when it returns, so they may change meanwhile.
int ringfold_iexact_sum(struct ringfold_comm *comm,
                        const void *x,
                        void *result,
                        size_t count,
                        ringfold_type type,
                        struct ringfold_request **request);

// Starts ringfold_exact_dot.
int ringfold_iexact_dot(struct ringfold_comm *comm,
                        const void *x,
                        const void *y,
                        void *result,
                        size_t count,
                        ringfold_type type,
                        struct ringfold_request **request);

// Starts ringfold_exact_norm2.
int ringfold_iexact_norm2(struct ringfold_comm *comm,
                          const void *x,
                          void *result,
                          size_t count,
                          ringfold_type type,
                          struct ringfold_request **request);

// Starts ringfold_exact_totals.
int ringfold_iexact_totals(struct ringfold_comm *comm,
                           int totals,
                           const struct ringfold_terms *terms,
                           void *results,
                           size_t count,
                           ringfold_type type,
                           struct ringfold_request **request);

// Enqueues ringfold_exact_sum, whose `result` is then on the device or in pinned memory.
int ringfold_enqueue_exact_sum(struct ringfold_comm *comm,
                               const void *x,
                               void *result,
                               size_t count,
                               ringfold_type type,
                               void *stream);

// Enqueues ringfold_exact_dot, whose `result` is then on the device or in pinned memory.
int ringfold_enqueue_exact_dot(struct ringfold_comm *comm,
                               const void *x,
                               const void *y,
                               void *result,
                               size_t count,
                               ringfold_type type,
                               void *stream);

// Enqueues ringfold_exact_norm2, whose `result` is then on the device or in pinned memory.
int ringfold_enqueue_exact_norm2(struct ringfold_comm *comm,
                                 const void *x,
                                 void *result,
                                 size_t count,
                                 ringfold_type type,
                                 void *stream);

// Makes an op on elements of so many `bytes`. It need not commute: its operands are combined in rank order, along the
// tree of RINGFOLD_ORDERED. A call with it has the type RINGFOLD_CUSTOM, or any of that size, and is not stream-ordered.
int ringfold_op_create(ringfold_combine combine,
                       void *context,
                       size_t bytes,
                       ringfold_op *op);

// Frees an op from ringfold_op_create, and sets it to RINGFOLD_NO_OP. Requests that have it go on calling it,
// so its context must outlast them.
int ringfold_op_free(ringfold_op *op);

// A lattice as lattice codes cut it: each dimension in one block for each rank along that axis of the communicator's
// grid. If the blocks cannot be equal, the first are one longer.
int ringfold_partition_blocked(struct ringfold_comm *comm,
                               int dimensions,
                               const size_t *extents,
                               struct ringfold_partition **partition);

// Any array, on the `grid` with so many extents. Dimension d is divided along `axes[d]`, unless that is RINGFOLD_WHOLE.
// Its indices go round those ranks `blocks[d]` at a time or, if that is 0 or `blocks` is null, in one block for each.
int ringfold_partition_create(int grid_dimensions,
                              const int *grid,
                              int dimensions,
                              const size_t *extents,
                              const int *axes,
                              const size_t *blocks,
                              struct ringfold_partition **partition);

// The extents of a rank's part, one for each dimension.
int ringfold_partition_part(const struct ringfold_partition *partition, int rank, size_t *extents);

// The global `index`, along each dimension, of the element at `offset` in a rank's part.
int ringfold_partition_index(const struct ringfold_partition *partition,
                             int rank,
                             size_t offset,
                             size_t *index);

// The reverse of ringfold_partition_index.
int ringfold_partition_locate(const struct ringfold_partition *partition,
                              const size_t *index,
                              int *rank,
                              size_t *offset);

// Frees it unless it is null, and sets it to null. Transfers that were made from it go on.
int ringfold_partition_free(struct ringfold_partition **partition);

// Has the processes of each node map each other's `buffer`, so that calls on any part of it copy
// nothing, on any communicator that stems from the same first one. It changes nothing but for memory from cudaMalloc. Collective.
int ringfold_register(struct ringfold_comm *comm,
                      const void *buffer,
                      size_t bytes,
                      struct ringfold_registration **registration);

// Ends a registration, and sets it to null. On return, its buffer may be freed. Collective.
int ringfold_deregister(struct ringfold_comm *comm, struct ringfold_registration **registration);

// Starts a persistent request, from one of the functions that end in `_init`, on the communicator that it
// was made for. It counts as a collective call, and must end before it is started again.
int ringfold_start(struct ringfold_comm *comm,
                   struct ringfold_request **request);

// Makes progress without waiting, and sets `done` to 1 if the call has ended, else to 0. In the
// first case it goes on as ringfold_wait.
int ringfold_test(struct ringfold_request **request, int *done);

// Waits for the call to end, and returns its status. Unless the request is persistent, it is freed and
// set to null.
int ringfold_wait(struct ringfold_request **request);

// Waits for every one of `count` requests that this thread started, which may be those of several
// ranks, and returns the first error among them.
int ringfold_waitall(int count, struct ringfold_request **requests);

// Frees the request and sets it to null. The call goes on, so its buffers must last until a later
// call on its communicator has ended, or that is freed. A communicator that it makes is discarded.
int ringfold_request_free(struct ringfold_request **request);

// Starts from the RINGFOLD_ environment variables.
int ringfold_settings_create(struct ringfold_settings **settings);

// Changes one as its variable would, whose `name` may lack the prefix: "sum" and "exact", say, or "timeout" and "600".
int ringfold_settings_set(struct ringfold_settings *settings,
                          const char *name,
                          const char *value);

// Frees them unless they are null, and sets them to null.
int ringfold_settings_free(struct ringfold_settings **settings);

// The message of this thread's latest error, or "". It is valid until the thread's next error.
const char *ringfold_last_error(void);

// A halo exchange. It sends the rank's part, and receives a padded one: that has the part in its middle, and `widths`
// more sites on both sides of each dimension, unless the part is empty.
// The halo wraps round where `periodic` is not 0, and has edges and corners
// unless `corners` is 0. In place, `send` is RINGFOLD_IN_PLACE, and the middle is there already.
int ringfold_transfer_halo(struct ringfold_comm *comm,
                           const struct ringfold_partition *partition,
                           const int *widths,
                           const int *periodic,
                           int corners,
                           size_t count,
                           ringfold_type type,
                           struct ringfold_transfer **transfer);

// A scatter. The root sends the whole array, and each rank receives its part.
int ringfold_transfer_scatter(struct ringfold_comm *comm,
                              const struct ringfold_partition *partition,
                              int root,
                              size_t count,
                              ringfold_type type,
                              struct ringfold_transfer **transfer);

// A gather. Each rank sends its part, and the root receives the whole array.
int ringfold_transfer_gather(struct ringfold_comm *comm,
                             const struct ringfold_partition *partition,
                             int root,
                             size_t count,
                             ringfold_type type,
                             struct ringfold_transfer **transfer);

// The elements in this rank's `send` and `recv`. A buffer that it does not use has none.
int ringfold_transfer_counts(const struct ringfold_transfer *transfer,
                             size_t *send_count,
                             size_t *recv_count);

// Runs it to its end.
int ringfold_transfer_run(struct ringfold_comm *comm,
                          const struct ringfold_transfer *transfer,
                          const void *send,
                          void *recv);

// Starts ringfold_transfer_run. `send` may be read meanwhile, as for the points of a stencil that need no halo.
int ringfold_transfer_start(struct ringfold_comm *comm,
                            const struct ringfold_transfer *transfer,
                            const void *send,
                            void *recv,
                            struct ringfold_request **request);

// Enqueues ringfold_transfer_run.
int ringfold_enqueue_transfer_run(struct ringfold_comm *comm,
                                  const struct ringfold_transfer *transfer,
                                  const void *send,
                                  void *recv,
                                  void *stream);

// Frees it unless it is null, and sets it to null. Calls that have been started or enqueued go on.
int ringfold_transfer_free(struct ringfold_transfer **transfer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RINGFOLD_H */
