/* Reduce, reduce-scatter and the scans: with a built-in op, and with a user op that does not
 * commute, between ranks whose datatypes differ. */
#include "support/suite.h"
#include "support/layouts.h"

typedef enum { REDUCE, BLOCK, UNEVEN, SCAN, EXSCAN } Call;

static Layout layout;

/* Composes maps x -> a x + b on 16 bits. */
static uint32_t compose(uint32_t f, uint32_t g) {
  return (f >> 16) * (g >> 16) << 16 | (uint16_t)((g >> 16) * f + g);
}

static void compose_all(void *left, void *right, int *count, MPI_Datatype *type) {
  Ints f = {layout, .words = left}, g = {layout, .words = right};
  FOR(i, *count * layout.ints) *int_at(g, i) = compose(*int_at(f, i), *int_at(g, i));
}

static uint32_t term(int owner, int i) { return noise(owner, i) | 1 << 16; }

static int serial(bool user, int terms, int i) {
  uint32_t x = term(0, i);
  for (int r = 1; r < terms; r++) x = user ? compose(x, term(r, i)) : x + term(r, i);
  return x;
}

/* `n` counts items. With a user op they have three ints, in a layout that depends on the rank. */
static void reduce(Call call, bool user, bool in_place, int n) {
  int root = n % ranks, choice = user ? 1 + (rank + n) % (LENGTH(layouts) - 1) : 0;
  int ints = layouts[choice].ints, counts[ranks], first = 0, len = n, total = n;
  if (call == BLOCK || call == UNEVEN) {
    total = 0;
    FOR(r, ranks) {
      if (r == rank) first = total;
      total += counts[r] = call == BLOCK ? n : r % 3 == 2 ? 0 : n + r;
    }
    len = counts[rank];
  }
  if ((call == REDUCE && rank != root) || (call == EXSCAN && rank == 0)) len = 0;
  in_place &= call != REDUCE || rank == root;

  Ints in = new_ints(choice, total * ints), out = new_ints(choice, total * ints);
  FOR(i, total * ints) *int_at(in_place ? out : in, i) = term(rank, i);
  MPI_Op op = MPI_SUM;
  if (user) layout = in.layout, MPI_Op_create(compose_all, false, &op);
  MPI_Comm c = MPI_COMM_WORLD;
  MPI_Datatype t = user ? in.type : MPI_UNSIGNED;
  void *x = in_place ? MPI_IN_PLACE : in.words, *y = len || in_place ? out.words : JUNK(void *);
  if (call == REDUCE) MPI_Reduce(x, y, n, t, op, root, c);
  if (call == BLOCK) MPI_Reduce_scatter_block(x, y, n, t, op, c);
  if (call == UNEVEN) MPI_Reduce_scatter(x, y, counts, t, op, c);
  if (call == SCAN) MPI_Scan(x, y, n, t, op, c);
  if (call == EXSCAN) MPI_Exscan(x, y, n, t, op, c);
  if (user) MPI_Op_free(&op);

  int terms = call == SCAN ? rank + 1 : call == EXSCAN ? rank : ranks;
  FOR(i, len * ints) take(out, i, serial(user, terms, first * ints + i));
  for (int i = in_place ? len * ints : 0; i < total * ints; i++)
    take(in_place ? out : in, i, term(rank, i));
  free_ints(in), free_ints(out);
}

static void reduce_each_way(Call call) {
  int counts[] = {0, 1, 2, 1003, 100003};
  FOR(user, 2) FOR(in_place, 2) FOR(c, LENGTH(counts)) reduce(call, user, in_place, counts[c]);
}

static void to_a_root(void) { reduce_each_way(REDUCE); }
static void even_chunks(void) { reduce_each_way(BLOCK); }
static void uneven_chunks(void) { reduce_each_way(UNEVEN); }
static void scan(void) { reduce_each_way(SCAN); }
static void exclusive_scan(void) { reduce_each_way(EXSCAN); }

static void padded_pairs(void) {
  struct {
    double value;
    int owner;
  } x[ranks];
  FOR(r, ranks) x[r].value = r == rank, x[r].owner = rank;
  MPI_Reduce_scatter_block(MPI_IN_PLACE, x, 1, MPI_DOUBLE_INT, MPI_MAXLOC, MPI_COMM_WORLD);
  CHECK(x[0].value == 1 && x[0].owner == rank);
}

enum { RECORD = 3 };
static int record_bytes;

/* Composes the maps at the start of each record, and checks that none has been cut. */
static void compose_records(void *left, void *right, int *count, MPI_Datatype *type) {
  MPI_Aint lower, extent;
  MPI_Type_get_extent(*type, &lower, &extent);
  CHECK(*count * extent % record_bytes == 0);
  for (long at = 0; at < *count * extent; at += record_bytes) {
    uint32_t *f = (uint32_t *)((char *)left + at), *g = (uint32_t *)((char *)right + at);
    *g = compose(*f, *g);
  }
}

/* Programs pass structs as so many items of a predefined type, which no vendor cuts. */
static void reduce_records(MPI_Datatype t, int items, int n) {
  MPI_Aint lower, extent;
  MPI_Op op;
  MPI_Comm c = MPI_COMM_WORLD;
  MPI_Type_get_extent(t, &lower, &extent), MPI_Op_create(compose_records, false, &op);
  int words = (record_bytes = items * extent) / 4, counts[ranks], total = 0, first = 0;
  FOR(r, ranks) first = r == rank ? total : first, total += n + r, counts[r] = (n + r) * items;
  uint32_t *in = calloc(total, record_bytes), *out = calloc(total, record_bytes);
  FOR(i, total) in[i * words] = term(rank, i);
#define GIVES(call, len, terms, first)                                                             \
  memset(out, 0, (size_t)total * record_bytes), call;                                              \
  FOR(i, len) CHECK((int)out[i * words] == serial(true, terms, first + i))
  GIVES(MPI_Allreduce(in, out, n * items, t, op, c), n, ranks, 0);
  GIVES(MPI_Reduce(in, out, n * items, t, op, 1, c), rank == 1 ? n : 0, ranks, 0);
  GIVES(MPI_Scan(in, out, n * items, t, op, c), n, rank + 1, 0);
  GIVES(MPI_Exscan(in, out, n * items, t, op, c), rank ? n : 0, rank, 0);
  GIVES(MPI_Reduce_scatter_block(in, out, n * items, t, op, c), n, ranks, rank * n);
  GIVES(MPI_Reduce_scatter(in, out, counts, t, op, c), n + rank, ranks, first);
  MPI_Op_free(&op), free(in), free(out);
}

static void records_of_predefined_items(void) {
  MPI_Datatype copy;
  MPI_Type_dup(MPI_DOUBLE, &copy);
  int counts[] = {1, 1001, 100003};
  FOR(c, LENGTH(counts)) {
    reduce_records(MPI_BYTE, 4 * RECORD, counts[c]), reduce_records(MPI_DOUBLE, RECORD, counts[c]);
    reduce_records(copy, RECORD, counts[c]), reduce_records(MPI_DOUBLE_INT, RECORD, counts[c]);
  }
  MPI_Type_free(&copy);
}

int main(void) {
  const Test tests[] = {
      TEST(to_a_root), TEST(even_chunks),    TEST(uneven_chunks),
      TEST(scan),      TEST(exclusive_scan), TEST(padded_pairs),
      TEST(records_of_predefined_items),
  };
  return run_suite(tests, LENGTH(tests));
}
