/* The all-to-alls and the neighbourhood collectives, blocking and not, with datatypes that differ by rank. */
#include "support/suite.h"
#include "support/layouts.h"

enum { MOST = 16, GAP = 3 };
static const int lengths[] = {0, 3, 30, 3000, 240000};

/* The n-th int that `from` sends in its block with some number. */
static int value(int from, int block, int n) { return noise(from * MOST + block, n) >> 34; }

#define EITHER(blocks, name, lower, ...)                                               \
  do {                                                                                 \
    MPI_Request request;                                                               \
    if (blocks) MPI_##name(__VA_ARGS__);                                               \
    else MPI_I##lower(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE);   \
  } while (0)

static void even_blocks(void) {
  FOR(l, LENGTH(lengths)) FOR(choice, 6) FOR(in_place, 2) {
    int n = lengths[l];
    Ints out = new_ints(choice + rank, ranks * n), in = in_place ? out : new_ints(choice * 2, ranks * n);
    FOR(r, ranks) FOR(i, n) *int_at(in, r * n + i) = value(rank, r, i);
    EITHER(choice % 2, Alltoall, alltoall, in_place ? MPI_IN_PLACE : in.words, in_place ? -1 : items(in, n),
           in_place ? MPI_DATATYPE_NULL : in.type, out.words, items(out, n), out.type, MPI_COMM_WORLD);
    FOR(r, ranks) FOR(i, n) take(out, r * n + i, value(r, rank, i));
    FOR(r, in_place ? 0 : ranks) FOR(i, n) take(in, r * n + i, value(rank, r, i));
    free_ints(out);
    if (!in_place) free_ints(in);
  }
}

/* Blocks lie in reverse, partly before the buffer's address. Only in place are their lengths symmetric. */
static void uneven_blocks(void) {
  FOR(l, LENGTH(lengths)) FOR(choice, 6) FOR(in_place, 2) {
    int n = lengths[l], room = 2 * n + GAP, sent[ranks], got[ranks], from[ranks], to[ranks];
    Ints out = new_ints(choice + rank, ranks * room), in = in_place ? out : new_ints(choice * 2, ranks * room);
#define LEN(a, b) (((a) + (in_place ? 1 : 2) * (b) + choice) % 3 * n)
#define AT(r) ((ranks - 1 - (r)) * room)
    FOR(r, ranks) {
      sent[r] = items(in, LEN(rank, r)), from[r] = items(in, AT(r) - room);
      got[r] = items(out, LEN(r, rank)), to[r] = items(out, AT(r) - room);
      FOR(i, LEN(rank, r)) *int_at(in, AT(r) + i) = value(rank, r, i);
    }
    EITHER(choice % 2, Alltoallv, alltoallv,
           in_place ? MPI_IN_PLACE : in.words + items(in, room) * in.layout.extent, in_place ? JUNK(int *) : sent,
           in_place ? JUNK(int *) : from, in.type, out.words + items(out, room) * out.layout.extent, got, to,
           out.type, MPI_COMM_WORLD);
    FOR(r, ranks) FOR(i, LEN(r, rank)) take(out, AT(r) + i, value(r, rank, i));
    FOR(r, in_place ? 0 : ranks) FOR(i, LEN(rank, r)) take(in, AT(r) + i, value(rank, r, i));
    free_ints(out);
    if (!in_place) free_ints(in);
  }
}

/* The rows of a matrix become columns: each peer has a subarray, as in a parallel FFT. */
static void a_type_for_each_peer(void) {
  FOR(l, 3) {
    int n = (int[]){1, 7, 300}[l], side = n * ranks, ones[ranks], zeros[ranks], bytes[ranks], counts[ranks];
    int *rows = malloc(n * side * sizeof(int)), *columns = malloc(n * side * sizeof(int));
    MPI_Datatype tiles[ranks], ints[ranks];
    FOR(i, n * side) rows[i] = rank * n * side + i;
    FOR(r, ranks) {
      MPI_Type_create_subarray(2, (int[]){n, side}, (int[]){n, n}, (int[]){0, r * n}, MPI_ORDER_C, MPI_INT, &tiles[r]);
      MPI_Type_commit(&tiles[r]);
      ones[r] = 1, zeros[r] = 0, ints[r] = MPI_INT, counts[r] = n * n, bytes[r] = r * n * n * sizeof(int);
    }
    EITHER(l % 2, Alltoallw, alltoallw, rows, ones, zeros, tiles, columns, counts, bytes, ints, MPI_COMM_WORLD);
    FOR(i, side) FOR(j, n) CHECK(columns[i * n + j] == i * side + rank * n + j);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, rows, ones, zeros, tiles, MPI_COMM_WORLD);
    FOR(i, n) FOR(j, side) CHECK(rows[i * side + j] == (j / n * n + i) * side + rank * n + j % n);
    FOR(r, ranks) MPI_Type_free(&tiles[r]);
    free(rows), free(columns);
  }
}

/* Makes all five calls. Block b comes from `sources[b]`, which has sent it as its block `origins[b]`. */
static void among(MPI_Comm comm, int outs, int ins, const int *sources, const int *origins) {
  FOR(l, LENGTH(lengths)) FOR(call, 5) {
    int n = lengths[l] / (l == 4 ? 2 : 1), sent[MOST], got[MOST], from[MOST], to[MOST], me;
    Ints in = new_ints(l + call, (outs + 1) * n), out = new_ints(rank + call, ins * n);
    MPI_Aint from_bytes[MOST], to_bytes[MOST];
    MPI_Datatype in_types[MOST], out_types[MOST];
    MPI_Comm_rank(comm, &me);
    FOR(b, MOST) {
      sent[b] = items(in, n), from[b] = b * sent[b], from_bytes[b] = from[b] * in.layout.extent * sizeof(int);
      got[b] = items(out, n), to[b] = b * got[b], to_bytes[b] = to[b] * out.layout.extent * sizeof(int);
      in_types[b] = in.type, out_types[b] = out.type;
    }
    FOR(b, outs + 1) FOR(i, n) *int_at(in, b * n + i) = value(me, b, i);
    void *x = in.words, *y = out.words;
    bool blocks = (l + call) % 2;
    if (call == 0) EITHER(blocks, Neighbor_allgather, neighbor_allgather, x, *sent, in.type, y, *got, out.type, comm);
    if (call == 1)
      EITHER(blocks, Neighbor_allgatherv, neighbor_allgatherv, x, *sent, in.type, y, got, to, out.type, comm);
    if (call == 2) EITHER(blocks, Neighbor_alltoall, neighbor_alltoall, x, *sent, in.type, y, *got, out.type, comm);
    if (call == 3)
      EITHER(blocks, Neighbor_alltoallv, neighbor_alltoallv, x, sent, from, in.type, y, got, to, out.type, comm);
    if (call == 4)
      EITHER(blocks, Neighbor_alltoallw, neighbor_alltoallw, x, sent, from_bytes, in_types, y, got, to_bytes,
             out_types, comm);
    FOR(b, ins) FOR(i, n) {
      take(out, b * n + i, sources[b] == MPI_PROC_NULL ? HOLE : value(sources[b], call < 2 ? 0 : origins[b], i));
    }
    FOR(b, outs + 1) FOR(i, n) take(in, b * n + i, value(me, b, i));
    free_ints(in), free_ints(out);
  }
  MPI_Comm_free(&comm);
}

static void on_a_grid(int axes, const int *extents, const int *periods) {
  MPI_Comm grid;
  int sources[MOST], origins[MOST];
  MPI_Cart_create(MPI_COMM_WORLD, axes, extents, periods, 0, &grid);
  if (grid == MPI_COMM_NULL) return;
  FOR(axis, axes) MPI_Cart_shift(grid, axis, 1, &sources[2 * axis], &sources[2 * axis + 1]);
  FOR(face, 2 * axes) origins[face] = face ^ 1;
  among(grid, 2 * axes, 2 * axes, sources, origins);
}

static void a_ring(void) { on_a_grid(1, &ranks, (int[]){1}); }
static void a_line_has_ends(void) { on_a_grid(2, (int[]){ranks, 1}, (int[]){0, 0}); }
static void a_torus_of_extents_1_and_2(void) { on_a_grid(3, (int[]){1, 2, ranks / 2}, (int[]){1, 1, 1}); }

/* Each rank sends five blocks to the next, one to itself, and two to the one after. */
static void a_graph_with_repeated_edges(void) {
  const int hops[] = {1, 2, 1, 0, 1, 1, 2, 1}, origins[] = {3, 1, 6, 0, 2, 4, 5, 7};
  int sources[8], destinations[8];
  MPI_Comm graph;
  FOR(b, 8) destinations[b] = (rank + hops[b]) % ranks, sources[b] = (rank + ranks - hops[origins[b]]) % ranks;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 8, sources, hops, 8, destinations, hops, MPI_INFO_NULL, 0, &graph);
  among(graph, 8, 8, sources, origins);
}

/* Rank 0 only sends, and the last rank has no edge at all. */
static void a_directed_star(void) {
  int others[MOST], outs = rank ? 0 : ranks - 2, ins = rank > 0 && rank < ranks - 1, hub = 0, origin = rank - 1;
  MPI_Comm graph;
  FOR(b, MOST) others[b] = b + 1;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, ins, &hub, others, outs, others, others, MPI_INFO_NULL, 0, &graph);
  among(graph, outs, ins, &hub, &origin);
}

static void an_undirected_star(void) {
  int index[ranks], edges[2 * ranks], sources[MOST] = {0}, origins[MOST] = {rank ? rank - 1 : 0};
  MPI_Comm graph;
  FOR(r, ranks) index[r] = ranks - 1 + r, edges[r] = r + 1 < ranks ? r + 1 : 0, edges[ranks + r] = 0;
  MPI_Graph_create(MPI_COMM_WORLD, ranks, index, edges, 0, &graph);
  FOR(b, rank ? 0 : ranks - 1) sources[b] = b + 1;
  among(graph, rank ? 1 : ranks - 1, rank ? 1 : ranks - 1, sources, origins);
}

/* Two communicators of one size, whose calls have the same arguments. */
static void the_same_call_on_other_neighbours(void) {
  FOR(hops, ranks) {
    int to = (rank + hops) % ranks, from = (rank + ranks - hops) % ranks, got = -1;
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &from, &to, 1, &to, &to, MPI_INFO_NULL, 0, &graph);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, &got, 1, MPI_INT, graph), MPI_Comm_free(&graph);
    CHECK(got == from);
  }
}

static void bad_arguments_are_refused(void) {
  int x[2 * ranks], y[2 * ranks], ones[ranks], class;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm), MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  FOR(r, ranks) ones[r] = 1, x[r] = rank;
#define REFUSED(call, expected) (MPI_Error_class(call, &class), CHECK(class == (expected)))
  REFUSED(MPI_Alltoall(x, 2, MPI_INT, y, 1, MPI_INT, comm), MPI_ERR_COUNT);
  REFUSED(MPI_Alltoall(x, -1, MPI_INT, y, -1, MPI_INT, comm), MPI_ERR_COUNT);
  REFUSED(MPI_Alltoall(x, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, comm), MPI_ERR_BUFFER);
  REFUSED(MPI_Alltoallv(x, ones, NULL, MPI_INT, y, ones, ones, MPI_INT, comm), MPI_ERR_ARG);
  REFUSED(MPI_Neighbor_alltoall(x, 1, MPI_INT, y, 1, MPI_INT, comm), MPI_ERR_TOPOLOGY);
  CHECK(MPI_Alltoall(x, 1, MPI_INT, y, 1, MPI_INT, comm) == MPI_SUCCESS && y[1] == 1);
  MPI_Comm_free(&comm);
}

int main(void) {
  const Test tests[] = {
      TEST(even_blocks),
      TEST(uneven_blocks),
      TEST(a_type_for_each_peer),
      TEST(a_ring),
      TEST(a_line_has_ends),
      TEST(a_torus_of_extents_1_and_2),
      TEST(a_graph_with_repeated_edges),
      TEST(a_directed_star),
      TEST(an_undirected_star),
      TEST(the_same_call_on_other_neighbours),
      TEST(bad_arguments_are_refused),
  };
  return run_suite(tests, LENGTH(tests));
}
