/* Broadcast, all-gather, gather and scatter, between ranks whose datatypes differ. */
#include "support/suite.h"
#include "support/layouts.h"

typedef enum { ALLGATHER, GATHER, SCATTER } Call;

/* In ints. At 3 ranks the last takes two batches, which meet inside an item. */
static const int lengths[] = {0, 3, 3003, 750003};

static void give(Ints x, int first, int owner, int count) {
  FOR(i, count) *int_at(x, first + i) = noise(owner, i);
}

static void take_chunk(Ints x, int first, int owner, int count) {
  FOR(i, count) take(x, first + i, noise(owner, i));
}

/* Uneven chunks lie in reverse order, with gaps, on both sides of the buffer's address. */
static void move(Call call, bool uneven, bool in_place, int n, int choice) {
  int root = choice % ranks, lens[ranks], firsts[ranks], counts[ranks], places[ranks];
  bool holds_all = call == ALLGATHER || rank == root;
  Ints own = new_ints(choice + rank, n), all = new_ints(choice + 2 * rank + 1, ranks * (n + 3));
  int origin = uneven ? items(all, n + 3) : 0;
  FOR(r, ranks) {
    lens[r] = uneven && r % 3 == 1 ? n / 6 * 3 : n;
    firsts[r] = uneven ? (ranks - 1 - r) * (n + 3) : r * n;
    counts[r] = items(all, lens[r]), places[r] = lens[r] ? items(all, firsts[r]) - origin : 1 << 30;
  }
  in_place &= holds_all;
  if (call == SCATTER && holds_all) FOR(r, ranks) give(all, firsts[r], r, lens[r]);
  if (call != SCATTER) give(in_place ? all : own, in_place ? firsts[rank] : 0, rank, lens[rank]);

  MPI_Comm c = MPI_COMM_WORLD;
  void *x = in_place ? MPI_IN_PLACE : own.words;
  void *y = holds_all ? all.words + origin * all.layout.extent : JUNK(void *);
  int m = in_place ? -1 : items(own, lens[rank]), k = holds_all ? counts[0] : -1;
  int *ks = holds_all ? counts : JUNK(int *), *at = holds_all ? places : NULL;
  MPI_Datatype s = in_place ? JUNK(MPI_Datatype) : own.type;
  MPI_Datatype t = holds_all ? all.type : JUNK(MPI_Datatype);
  if (call == ALLGATHER && uneven) MPI_Allgatherv(x, m, s, y, ks, at, t, c);
  else if (call == ALLGATHER) MPI_Allgather(x, m, s, y, k, t, c);
  else if (call == GATHER && uneven) MPI_Gatherv(x, m, s, y, ks, at, t, root, c);
  else if (call == GATHER) MPI_Gather(x, m, s, y, k, t, root, c);
  else if (uneven) MPI_Scatterv(y, ks, at, t, x, m, s, root, c);
  else MPI_Scatter(y, k, t, x, m, s, root, c);

  if (holds_all) FOR(r, ranks) take_chunk(all, firsts[r], r, lens[r]);
  if (!in_place) take_chunk(own, 0, rank, lens[rank]);
  free_ints(own), free_ints(all);
}

static void move_each_way(Call call) {
  FOR(uneven, 2) FOR(in_place, 2) FOR(l, LENGTH(lengths)) {
    int choices = l + 1 < LENGTH(lengths) ? LENGTH(layouts) : 1;
    FOR(choice, choices) move(call, uneven, in_place, lengths[l], choice + in_place);
  }
}

static void all_gather(void) { move_each_way(ALLGATHER); }
static void gather(void) { move_each_way(GATHER); }
static void scatter(void) { move_each_way(SCATTER); }

/* The root's own chunk says nothing of how long the only other one is. */
static void gather_from_one_long_chunk(void) {
  enum { LONG = 40000 };
  static int own[LONG], all[2 + LONG];
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, 0, &pair);
  if (rank >= 2) return;
  FOR(i, LONG) own[i] = 2 * rank + i;
  MPI_Gatherv(own, rank ? LONG : 2, MPI_INT, all, (int[]){2, LONG}, (int[]){0, 2}, MPI_INT, 0, pair);
  if (rank == 0) FOR(i, 2 + LONG) CHECK(all[i] == i);
  MPI_Comm_free(&pair);
}

static void broadcast(void) {
  FOR(l, LENGTH(lengths)) FOR(root, 3) {
    int n = l < 2 ? lengths[l] : 3 * lengths[l];
    Ints x = new_ints(3 * root + rank, n);
    if (rank == root) give(x, 0, root, n);
    MPI_Bcast(x.words, items(x, n), x.type, root, MPI_COMM_WORLD);
    take_chunk(x, 0, root, n), free_ints(x);
  }
}

/* One item, of absolute addresses, spans three batches. It has holes on odd ranks only. */
static void one_long_item_from_bottom(void) {
  int n = 4500000, stride = 1 + rank % 2, *x = calloc(n, stride * sizeof *x);
  MPI_Aint address;
  MPI_Datatype vector, type;
  MPI_Get_address(x, &address);
  MPI_Type_vector(n, 1, stride, MPI_INT, &vector);
  MPI_Type_create_struct(1, (int[]){1}, &address, &vector, &type), MPI_Type_commit(&type);
  FOR(root, 2) {
    if (rank == root) FOR(i, n) x[i * stride] = i + root;
    MPI_Bcast(MPI_BOTTOM, 1, type, root, MPI_COMM_WORLD);
    FOR(i, n * stride) CHECK(x[i] == (i % stride ? 0 : i / stride + root));
  }
  MPI_Type_free(&type), MPI_Type_free(&vector), free(x);
}

/* Each of these types fills its extent, but packs the second int first. */
static void order_is_not_mistaken(void) {
  MPI_Datatype types[6], ints[] = {MPI_INT, MPI_INT};
  MPI_Type_vector(2, 1, -1, MPI_INT, &types[0]);
  MPI_Type_create_hvector(2, 1, -4, MPI_INT, &types[1]);
  MPI_Type_indexed(2, (int[]){1, 1}, (int[]){0, -1}, MPI_INT, &types[2]);
  MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){0, -4}, MPI_INT, &types[3]);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, -4}, ints, &types[4]);
  MPI_Type_contiguous(1, types[2], &types[5]);
  FOR(t, LENGTH(types)) {
    int out[2] = {0};
    MPI_Type_commit(&types[t]);
    MPI_Allgather((int[]){1, 2} + 1, 1, types[t], out, 2, MPI_INT, MPI_COMM_SELF);
    CHECK(out[0] == 2 && out[1] == 1);
    MPI_Type_free(&types[t]);
  }
}

static void large_count_form(void) {
  int (*allgatherv_c)(void *, MPI_Count, MPI_Datatype, void *, MPI_Count *, MPI_Aint *,
                      MPI_Datatype, MPI_Comm) = dlsym(RTLD_DEFAULT, "MPI_Allgatherv_c");
  MPI_Count counts[ranks];
  MPI_Aint places[ranks];
  int all[ranks];
  FOR(r, ranks) counts[r] = 1, places[r] = -r;
  allgatherv_c(&rank, 1, MPI_INT, all + ranks - 1, counts, places, MPI_INT, MPI_COMM_WORLD);
  FOR(r, ranks) CHECK(all[r] == ranks - 1 - r);
}

int main(void) {
  const Test tests[] = {
      TEST(broadcast),        TEST(all_gather),            TEST(gather),
      TEST(scatter),          TEST(order_is_not_mistaken), TEST(one_long_item_from_bottom),
      TEST(large_count_form), TEST(gather_from_one_long_chunk),
  };
  return run_suite(tests, LENGTH(tests));
}
