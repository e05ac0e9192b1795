/* User ops and derived datatypes. The op composes maps x -> a x + b, which does not commute. */
#include "support/suite.h"

typedef struct {
  uint32_t a, b;
} Map;

enum { HOLE = 0x5a5a5a5a };

/* Where the maps of one element lie, in words from the element's address. */
typedef struct {
  long maps, a, b, stride, extent;
} Layout;

static Layout layout;

static Map map_of(int owner, long index) {
  uint64_t bits = noise(owner, index);
  return (Map){bits | 1, bits >> 32};
}

static Map compose(Map f, Map g) { return (Map){f.a * g.a, f.a * g.b + f.b}; }

static Map composed(long index) {
  Map total = map_of(0, index);
  for (int owner = 1; owner < ranks; owner++) total = compose(total, map_of(owner, index));
  return total;
}

static uint32_t *word(void *buffer, long index, long field) {
  long words = index / layout.maps * layout.extent + index % layout.maps * layout.stride + field;
  return (uint32_t *)((intptr_t)buffer + 4 * words);
}

static Map load(void *buffer, long i) {
  return (Map){*word(buffer, i, layout.a), *word(buffer, i, layout.b)};
}

static void store(void *buffer, long i, Map map) {
  *word(buffer, i, layout.a) = map.a, *word(buffer, i, layout.b) = map.b;
}

static void compose_all(void *left, void *right, int *count, MPI_Datatype *type) {
  FOR(i, *count * layout.maps) store(right, i, compose(load(left, i), load(right, i)));
}

/* The type that `layout` describes. */
static MPI_Datatype described(void) {
  MPI_Datatype map, maps, element;
  MPI_Aint fields[] = {4 * layout.a, 4 * layout.b};
  MPI_Type_create_hindexed_block(2, 1, fields, MPI_UINT32_T, &map);
  MPI_Type_create_hvector(layout.maps, 1, 4 * layout.stride, map, &maps);
  MPI_Type_create_resized(maps, fields[layout.b < layout.a], 4 * layout.extent, &element);
  MPI_Type_free(&map), MPI_Type_free(&maps);
  return element;
}

static MPI_Datatype dense(long maps) {
  MPI_Datatype element;
  layout = (Layout){.maps = maps, .a = 0, .b = 1, .stride = 2, .extent = 2 * maps};
  MPI_Type_contiguous(2 * maps, MPI_UINT32_T, &element);
  return element;
}

static void reduce_and_check(void *in, void *out, int count, MPI_Datatype type) {
  MPI_Op op;
  MPI_Op_create(compose_all, false, &op);
  FOR(i, count * layout.maps) store(in == MPI_IN_PLACE ? out : in, i, map_of(rank, i));
  MPI_Allreduce(in, out, count, type, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
  FOR(i, count * layout.maps) {
    Map got = load(out, i), want = composed(i);
    CHECK(got.a == want.a && got.b == want.b);
    store(out, i, (Map){HOLE, HOLE});
  }
}

/* Reduces in place and not, from the middle of buffers of holes, and frees `type`. */
static void exercise(int count, MPI_Datatype type) {
  long words = 2 * (count * labs(layout.extent) + layout.maps * layout.stride + 16);
  uint32_t *in = calloc(words, 4), *out = malloc(4 * words);
  MPI_Type_commit(&type);
  FOR(i, words) out[i] = HOLE;
  reduce_and_check(in + words / 2, out + words / 2, count, type);
  reduce_and_check(MPI_IN_PLACE, out + words / 2, count, type);
  FOR(i, words) CHECK(out[i] == HOLE);
  MPI_Type_free(&type), free(in), free(out);
}

static void rank_order_is_kept(void) {
  int counts[] = {0, 1, 7, 3001, 150001};
  FOR(c, LENGTH(counts)) exercise(counts[c], dense(1));
}

/* Each type is freed before the next is made, so they tend to share one handle. */
static void holes_offsets_and_odd_orders(void) {
  const Layout layouts[] = {
      {.maps = 1, .a = 1, .b = 0, .stride = 2, .extent = 2},
      {.maps = 3, .a = 0, .b = 2, .stride = 5, .extent = 17},
      {.maps = 2, .a = -7, .b = -4, .stride = 4, .extent = 9},
      {.maps = 1, .a = 3, .b = 5, .stride = 2, .extent = -4},
      {.maps = 4, .a = 0, .b = 1, .stride = 2 * 5000, .extent = 2}, /* columns of a matrix */
  };
  FOR(l, LENGTH(layouts)) {
    layout = layouts[l];
    exercise(1, described());
    exercise(5000, described());
  }
}

static void ranks_lay_data_out_differently(void) {
  layout = (Layout){.maps = 3, .a = 1, .b = 0, .stride = 2 + rank, .extent = 7 + 3 * rank};
  exercise(100003, rank == 1 ? dense(3) : described());
}

static void huge_elements(void) {
  exercise(2, dense(400001));
  layout = (Layout){.maps = 300007, .a = 0, .b = 2, .stride = 3, .extent = 3 * 300007};
  exercise(2, described());
}

static void absolute_addresses(void) {
  static uint32_t a[2];
  uint32_t *b = malloc(8);
  layout = (Layout){1, (intptr_t)a / 4, (intptr_t)b / 4, .stride = 1, .extent = 1};
  MPI_Datatype type = described();
  MPI_Type_commit(&type);
  reduce_and_check(MPI_IN_PLACE, MPI_BOTTOM, 2, type);
  MPI_Type_free(&type), free(b);
}

static void type_without_data(void) { exercise(5, dense(0)); }

static void sum_array(MPI_Datatype type, int len) {
  double x[2 * 6 + 1];
  MPI_Type_commit(&type);
  FOR(i, LENGTH(x)) x[i] = i + 0.5;
  MPI_Allreduce(MPI_IN_PLACE, x, 2, type, MPI_SUM, MPI_COMM_WORLD);
  FOR(i, LENGTH(x)) CHECK(x[i] == (i + 0.5) * (i < 2 * len ? ranks : 1));
  MPI_Type_free(&type);
}

static void built_in_ops_see_through_arrays(void) {
  MPI_Datatype type, row;
  MPI_Type_dup(MPI_DOUBLE, &type), sum_array(type, 1);
  MPI_Type_contiguous(5, MPI_DOUBLE, &type), sum_array(type, 5);
  MPI_Type_contiguous(3, MPI_DOUBLE, &row), MPI_Type_contiguous(2, row, &type), sum_array(type, 6);
  sum_array(row, 3);
#if MPI_VERSION >= 4
  MPI_Type_contiguous_c(4, MPI_DOUBLE, &type), sum_array(type, 4);
#endif
}

int main(void) {
  const Test tests[] = {
      TEST(rank_order_is_kept), TEST(holes_offsets_and_odd_orders),
      TEST(huge_elements),      TEST(ranks_lay_data_out_differently),
      TEST(absolute_addresses), TEST(built_in_ops_see_through_arrays),
      TEST(type_without_data),
  };
  return run_suite(tests, LENGTH(tests));
}
