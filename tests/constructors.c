/* Each way of making a datatype, beside a list of the ints that it names. Needs 2 ranks or more. */
#include "support/suite.h"

enum { ROOM = 4096, MIDDLE = ROOM / 2, HOLE = -7, INT = sizeof(int) };

static int offsets[ROOM], named;

static void name(int first, int count) { FOR(i, count) offsets[named++] = first + i; }

/* Broadcasts two items of a type, `extent` ints apart, to a dense array and back. */
static void round_trip(MPI_Datatype type, int extent) {
  static int spread[ROOM], wanted[ROOM], dense[ROOM];
  int total = 2 * named;
  MPI_Type_commit(&type);
  FOR(i, ROOM) spread[i] = i, wanted[i] = HOLE;
  if (rank == 0) MPI_Bcast(spread + MIDDLE, 2, type, 0, MPI_COMM_WORLD);
  else MPI_Bcast(dense, total, MPI_INT, 0, MPI_COMM_WORLD);
  FOR(i, total) {
    int place = MIDDLE + i / named * extent + offsets[i % named];
    CHECK(rank == 0 || dense[i] == place);
    wanted[place] = place;
  }
  FOR(i, ROOM) spread[i] = HOLE;
  if (rank == 1) MPI_Bcast(dense, total, MPI_INT, 1, MPI_COMM_WORLD);
  else MPI_Bcast(spread + MIDDLE, 2, type, 1, MPI_COMM_WORLD);
  CHECK(rank == 1 || !memcmp(spread, wanted, sizeof wanted));
  MPI_Type_free(&type), named = 0;
}

static void vectors(void) {
  MPI_Datatype type, inner;
  FOR(block, 4) name(5 * block, 3);
  MPI_Type_vector(4, 3, 5, MPI_INT, &type), round_trip(type, 18);
  FOR(block, 3) name(-4 * block, 2);
  MPI_Type_create_hvector(3, 2, -4 * INT, MPI_INT, &type), round_trip(type, 10);
  FOR(block, 2) FOR(item, 2) name(9 * block + 3 * item, 1), name(9 * block + 3 * item + 2, 1);
  MPI_Type_vector(2, 1, 2, MPI_INT, &inner), MPI_Type_vector(2, 2, 3, inner, &type), round_trip(type, 15);
  name(0, 1), name(2, 1);
  MPI_Type_dup(inner, &type), round_trip(type, 3);
  name(0, 1), name(2, 1);
  MPI_Type_create_resized(inner, 0, -5 * INT, &type), round_trip(type, -5);
  MPI_Type_free(&inner);
}

static void lists(void) {
  MPI_Datatype type, pair;
  int lengths[] = {2, 0, 3}, places[] = {7, 4, -2};
  MPI_Aint bytes[] = {7 * INT, 4 * INT, -2 * INT};
  name(7, 2), name(-2, 3);
  MPI_Type_indexed(3, lengths, places, MPI_INT, &type);
  MPI_Type_create_resized(type, 0, 11 * INT, &pair), MPI_Type_free(&type), round_trip(pair, 11);
  name(7, 2), name(-2, 3);
  MPI_Type_create_hindexed(3, lengths, bytes, MPI_INT, &type), round_trip(type, 11);
  FOR(block, 3) name(places[block], 2);
  MPI_Type_create_indexed_block(3, 2, places, MPI_INT, &type), round_trip(type, 11);
  FOR(block, 3) name(places[block], 2);
  MPI_Type_create_hindexed_block(3, 2, bytes, MPI_INT, &type), round_trip(type, 11);
  name(7, 1), name(9, 2), name(12, 1), name(-2, 3);
  MPI_Type_vector(2, 1, 2, MPI_INT, &pair);
  MPI_Type_create_struct(3, lengths, bytes, (MPI_Datatype[]){pair, MPI_INT, MPI_INT}, &type);
  round_trip(type, 15), MPI_Type_free(&pair);
}

static const int sizes[] = {7, 5, 6};

/* Names the points of an array of `sizes` that `has` holds along each axis, in memory order. */
static void name_points(int order, bool has[3][8]) {
  FOR(point, 7 * 5 * 6) {
    bool is_held = true;
    int rest = point;
    FOR(step, 3) {
      int axis = order == MPI_ORDER_C ? 2 - step : step;
      is_held &= has[axis][rest % sizes[axis]], rest /= sizes[axis];
    }
    name(point, is_held);
  }
}

static void subarrays(void) {
  int part[] = {3, 5, 2}, starts[] = {4, 0, 1};
  bool has[3][8];
  FOR(axis, 3) FOR(i, 8) has[axis][i] = i >= starts[axis] && i < starts[axis] + part[axis];
  FOR(is_c, 2) {
    MPI_Datatype type;
    int order = is_c ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    name_points(order, has);
    MPI_Type_create_subarray(3, sizes, part, starts, order, MPI_INT, &type), round_trip(type, 7 * 5 * 6);
  }
}

static void distributed_arrays(void) {
  enum { B = MPI_DISTRIBUTE_BLOCK, C = MPI_DISTRIBUTE_CYCLIC, N = MPI_DISTRIBUTE_NONE, D = MPI_DISTRIBUTE_DFLT_DARG };
  const struct { int ways[3], arguments[3], grid[3], blocks[3]; } cases[] = {
      {{B, C, N}, {D, D, D}, {3, 2, 1}, {3, 1, 6}},
      {{C, N, B}, {2, D, 4}, {3, 1, 2}, {2, 5, 4}},
      {{C, C, C}, {3, 2, 4}, {2, 3, 1}, {3, 2, 4}},
  };
  FOR(c, LENGTH(cases)) FOR(owner, 6) FOR(is_c, 2) {
    MPI_Datatype type;
    const int *grid = cases[c].grid;
    int order = is_c ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    int at[] = {owner / grid[2] / grid[1], owner / grid[2] % grid[1], owner % grid[2]};
    bool has[3][8];
    FOR(axis, 3) FOR(i, 8) has[axis][i] = i / cases[c].blocks[axis] % grid[axis] == at[axis];
    name_points(order, has);
    MPI_Type_create_darray(6, owner, 3, sizes, cases[c].ways, cases[c].arguments, grid, order, MPI_INT, &type);
    round_trip(type, 7 * 5 * 6);
  }
}

#if MPI_VERSION >= 4
static void large_counts(void) {
  MPI_Datatype type;
  bool has[3][8];
  FOR(block, 4) name(5 * block, 3);
  MPI_Type_vector_c(4, 3, 5, MPI_INT, &type), round_trip(type, 18);
  name(7, 2), name(-2, 3);
  MPI_Type_indexed_c(2, (MPI_Count[]){2, 3}, (MPI_Count[]){7, -2}, MPI_INT, &type), round_trip(type, 11);
  FOR(axis, 3) FOR(i, 8) has[axis][i] = i == 1 || i == 2;
  name_points(MPI_ORDER_C, has);
  MPI_Type_create_subarray_c(3, (MPI_Count[]){7, 5, 6}, (MPI_Count[]){2, 2, 2}, (MPI_Count[]){1, 1, 1},
                             MPI_ORDER_C, MPI_INT, &type);
  round_trip(type, 7 * 5 * 6);
}
#endif

int main(void) {
  const Test tests[] = {
      TEST(vectors), TEST(lists), TEST(subarrays), TEST(distributed_arrays),
#if MPI_VERSION >= 4
      TEST(large_counts),
#endif
  };
  return run_suite(tests, LENGTH(tests));
}
