/* Datatypes that all describe runs of ints, and buffers of them. Include it after suite.h. */

/* An item has `ints` of them, at the offsets `at`. Items are `extent` ints apart. */
typedef struct {
  int ints, extent, at[3];
} Layout;

static const Layout layouts[] = {
    {1, 1, {0}},       {3, 5, {0, 2, 3}}, {3, 3, {0, 1, 2}},
    {3, 3, {2, 0, 1}}, {3, 3, {2, 3, 4}}, {3, 4, {1, 2, 3}},
};

typedef struct {
  Layout layout;
  MPI_Datatype type;
  int *words, len;
} Ints;

enum { HOLE = -7 };

/* What a rank passes for an argument that it ignores. */
#define JUNK(type) ((type)(intptr_t)0x5a5a5a58)

/* Room for `count` ints, all holes. */
static Ints new_ints(int choice, int count) {
  Layout layout = layouts[choice % LENGTH(layouts)];
  Ints x = {layout, .len = (count / layout.ints + 2) * layout.extent};
  MPI_Datatype item;
  MPI_Type_create_indexed_block(layout.ints, 1, layout.at, MPI_INT, &item);
  MPI_Type_create_resized(item, 0, layout.extent * sizeof(int), &x.type);
  MPI_Type_commit(&x.type), MPI_Type_free(&item);
  x.words = malloc(x.len * sizeof(int));
  FOR(i, x.len) x.words[i] = HOLE;
  return x;
}

static inline int items(Ints x, int count) { return count / x.layout.ints; }

static int *int_at(Ints x, int i) {
  return x.words + i / x.layout.ints * x.layout.extent + x.layout.at[i % x.layout.ints];
}

/* Frees a buffer, which must hold nothing but holes. */
static void free_ints(Ints x) {
  FOR(i, x.len) CHECK(x.words[i] == HOLE);
  MPI_Type_free(&x.type), free(x.words);
}

/* Checks an int, and leaves a hole. */
static void take(Ints x, int i, int wanted) {
  CHECK(*int_at(x, i) == wanted);
  *int_at(x, i) = HOLE;
}
