/* Long vectors, in whichever memory the including program provides. Include it after tree.h. */

/* Gives memory that holds a copy of `host`; copies it back and releases it. */
static void *lend(void *host, size_t bytes);
static void take_back(void *host, void *lent, size_t bytes);

typedef enum {
  BCAST, REDUCE, ALLREDUCE, REDUCE_SCATTER, ALLGATHER, GATHER, SCATTER, ALLTOALL, IALLTOALLV, IALLREDUCE, CALLS
} Call;

enum { FLOATS = 1 << 20 };

/* `in` and `out` have room for `n` floats from each rank. */
static void make_call(Call call, bool in_place, float *in, float *out, int n, int root) {
  MPI_Comm all = MPI_COMM_WORLD;
  MPI_Datatype t = MPI_FLOAT;
  void *from = in_place ? MPI_IN_PLACE : in, *rooted = rank == root ? from : in;
  void *kept = in_place && rank == root ? MPI_IN_PLACE : out;
  if (call == BCAST) MPI_Bcast(out, n, t, root, all);
  if (call == REDUCE) MPI_Reduce(rooted, out, n, t, MPI_SUM, root, all);
  if (call == ALLREDUCE) MPI_Allreduce(from, out, n, t, MPI_SUM, all);
  if (call == REDUCE_SCATTER) MPI_Reduce_scatter_block(from, out, n, t, MPI_SUM, all);
  if (call == ALLGATHER) MPI_Allgather(from, n, t, out, n, t, all);
  if (call == GATHER) MPI_Gather(rooted, n, t, out, n, t, root, all);
  if (call == SCATTER) MPI_Scatter(in, n, t, kept, n, t, root, all);
  if (call == ALLTOALL) MPI_Alltoall(from, n, t, out, n, t, all);

  MPI_Request request = MPI_REQUEST_NULL;
  int counts[ranks], places[ranks];
  FOR(r, ranks) counts[r] = n, places[r] = (ranks - 1 - r) * n;
  if (call == IALLTOALLV) MPI_Ialltoallv(from, counts, places, t, out, counts, places, t, all, &request);
  if (call == IALLREDUCE) MPI_Iallreduce(from, out, n, t, MPI_SUM, all, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static float wanted(Call call, bool in_place, int i, int n, int root) {
  int at = call == REDUCE_SCATTER ? rank * n + i : i;
  int count = call == REDUCE_SCATTER ? ranks * n : n;
  if (call == BCAST) return input(SINGLE, root, i);
  if (call == SCATTER) return input(SINGLE, root, in_place && rank == root ? i : rank * n + i);
  if (call == ALLTOALL) return input(SINGLE, i / n, rank * n + i % n);
  if (call == IALLTOALLV) return input(SINGLE, ranks - 1 - i / n, (ranks - 1 - rank) * n + i % n);
  bool stayed = in_place && (call == ALLGATHER || i / n == root);
  if (call == ALLGATHER || call == GATHER) return input(SINGLE, i / n, stayed ? i : i % n);
  return expected(prime_factors(ranks), SINGLE, at, at, count);
}

static void each_call(int n) {
  int total = n * ranks;
  size_t bytes = total * sizeof(float);
  float *own = malloc(bytes), *in = malloc(bytes), *out = malloc(bytes);
  FOR(i, total) own[i] = input(SINGLE, rank, i);
  FOR(call, CALLS) FOR(in_place, 2) {
    int root = (call + in_place) % ranks;
    memcpy(in, own, bytes);
    if (in_place || call == BCAST) memcpy(out, own, bytes);
    else memset(out, 0xee, bytes);
    float *lent_in = lend(in, bytes), *lent_out = lend(out, bytes);
    make_call(call, in_place, lent_in, lent_out, n, root);
    take_back(in, lent_in, bytes), take_back(out, lent_out, bytes);

    CHECK(!memcmp(in, own, bytes));
    if ((call == REDUCE || call == GATHER) && rank != root) continue;
    int len = call == ALLGATHER || call == GATHER || call == ALLTOALL || call == IALLTOALLV ? total : n;
    FOR(i, len) CHECK(out[i] == wanted(call, in_place, i, n, root));
  }
  free(own), free(in), free(out);
}

static void a_few_floats(void) { each_call(5); }
static void million_floats(void) { each_call(FLOATS); }

/* Each chunk but the first lands on a part of itself, or of those before it. */
static void uneven_reduce_scatter_in_place(void) {
  int counts[ranks], first = 0, total = 0;
  FOR(r, ranks) counts[r] = r == 1 ? 2100007 : r + 1, total += counts[r];
  FOR(r, rank) first += counts[r];
  float *x = malloc(total * sizeof *x);
  FOR(i, total) x[i] = input(SINGLE, rank, i);
  float *lent = lend(x, total * sizeof *x);
  MPI_Reduce_scatter(MPI_IN_PLACE, lent, counts, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  take_back(x, lent, total * sizeof *x);
  Grid grid = prime_factors(ranks);
  FOR(i, counts[rank]) CHECK(x[i] == expected(grid, SINGLE, first + i, first + i, total));
  free(x);
}

typedef struct {
  double re, im;
} Complex;

/* On the first 1, 2, ... ranks, gathers a column-major panel of which rank r owns `rows_of(r)`
 * rows. The result must have the bits of the serial panel, and of zero-fill plus sum. */
static void gather_panels(int (*rows_of)(int rank, int size), int columns) {
  for (int size = 1; size <= ranks; size++) {
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < size ? 0 : MPI_UNDEFINED, 0, &comm);
    if (comm == MPI_COMM_NULL) continue;
    int counts[size], firsts[size], rows = 0;
    FOR(r, size) firsts[r] = rows, rows += counts[r] = rows_of(r, size);
    int len = rows * columns, mine = counts[rank] * columns;
    size_t bytes = len * sizeof(Complex);
    Complex *serial = malloc(bytes), *own = malloc(bytes), *all = malloc(bytes);
    Complex *sum = calloc(1, bytes);
    FOR(i, len) serial[i] = (Complex){input(DOUBLE, 0, i), input(DOUBLE, 1, i)};
    FOR(c, columns) FOR(i, counts[rank]) {
      int at = c * rows + firsts[rank] + i;
      sum[at] = own[i * columns + c] = serial[at];
    }

    MPI_Datatype complex = MPI_C_DOUBLE_COMPLEX, strided, row;
    MPI_Type_vector(columns, 1, rows, complex, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(Complex), &row), MPI_Type_commit(&row);
    FOR(in_place, 2) {
      if (in_place) memcpy(all, sum, bytes);
      else memset(all, 0xee, bytes);
      void *from = lend(own, bytes), *to = lend(all, bytes);
      MPI_Allgatherv(in_place ? MPI_IN_PLACE : from, mine, complex, to, counts, firsts,
                     columns > 1 ? row : complex, comm);
      take_back(own, from, bytes), take_back(all, to, bytes);
      CHECK(!memcmp(all, serial, bytes));
    }
    void *lent = lend(sum, bytes);
    MPI_Allreduce(MPI_IN_PLACE, lent, len, complex, MPI_SUM, comm);
    take_back(sum, lent, bytes);
    CHECK(!memcmp(all, sum, bytes));
    MPI_Type_free(&row), MPI_Type_free(&strided), MPI_Comm_free(&comm);
    free(serial), free(own), free(all), free(sum);
  }
}

static int uneven(int r, int size) { return r == 2 ? 0 : 1 + noise(r, size) % 700; }
static int first_and_last(int r, int size) { return r == 0 || r == size - 1 ? 8300000 / 16 : 0; }

static void uneven_counts(void) { gather_panels(uneven, 1); }
static void two_contributors(void) { gather_panels(first_and_last, 1); }
static void rows_of_a_panel(void) { gather_panels(uneven, 24); }

#define VECTOR_TESTS                                                                               \
  TEST(a_few_floats), TEST(million_floats), TEST(uneven_reduce_scatter_in_place),                  \
      TEST(uneven_counts), TEST(two_contributors), TEST(rows_of_a_panel)
