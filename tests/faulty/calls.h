/* Any collective as a value, and its run on buffers that show what it wrote. */

typedef enum {
  ALLREDUCE, REDUCE, REDUCE_SCATTER, SCAN, BCAST, ALLGATHER, ALLGATHERV, GATHER, GATHERV, SCATTER,
  SCATTERV, ALLTOALL, ALLTOALLV, BARRIER
} Collective;
/* HOLED is an int with a hole after it. EMPTY has no data. TWINS is two ints. */
typedef enum { INT, FLOAT, LONG_DOUBLE, PAIR, HOLED, EMPTY, TWINS } Type;
typedef enum { SUM, MAX, MIN, MAXLOC, USER } Op;

typedef struct {
  Collective collective;
  int count;
  /* How an error describes it. */
  const char *text;
  int root;
  Type type;
  Op op;
} Call;

enum { BLANK = 0xee, GUARD_BYTES = 4096 };

static void keep_right(void *left, void *right, int *count, MPI_Datatype *type) {}

static MPI_Datatype datatype(Type type) {
  static MPI_Datatype holed = MPI_DATATYPE_NULL, empty, twins;
  if (holed == MPI_DATATYPE_NULL) {
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &holed), MPI_Type_commit(&holed);
    MPI_Type_contiguous(0, MPI_INT, &empty), MPI_Type_commit(&empty);
    MPI_Type_contiguous(2, MPI_INT, &twins), MPI_Type_commit(&twins);
  }
  return (MPI_Datatype[]){MPI_INT, MPI_FLOAT, MPI_LONG_DOUBLE, MPI_DOUBLE_INT, holed, empty, twins}[type];
}

static MPI_Op operation(Op op) {
  static MPI_Op user = MPI_OP_NULL;
  if (user == MPI_OP_NULL) MPI_Op_create(keep_right, false, &user);
  return (MPI_Op[]){MPI_SUM, MPI_MAX, MPI_MIN, MPI_MAXLOC, user}[op];
}

static int make(Call call, void *in, void *out, MPI_Comm comm) {
  int n = call.count, root = call.root, counts[ranks], places[ranks];
  MPI_Datatype t = datatype(call.type);
  MPI_Op op = operation(call.op);
  FOR(r, ranks) counts[r] = n, places[r] = r * n;
  switch (call.collective) {
    case ALLREDUCE: return CALL(Allreduce, allreduce, in, out, n, t, op, comm);
    case REDUCE: return CALL(Reduce, reduce, in, out, n, t, op, root, comm);
    case REDUCE_SCATTER: return CALL(Reduce_scatter, reduce_scatter, in, out, counts, t, op, comm);
    case SCAN: return CALL(Scan, scan, in, out, n, t, op, comm);
    case BCAST: return CALL(Bcast, bcast, rank == root ? in : out, n, t, root, comm);
    case ALLGATHER: return CALL(Allgather, allgather, in, n, t, out, n, t, comm);
    case ALLGATHERV: return CALL(Allgatherv, allgatherv, in, n, t, out, counts, places, t, comm);
    case GATHER: return CALL(Gather, gather, in, n, t, out, n, t, root, comm);
    case GATHERV: return CALL(Gatherv, gatherv, in, n, t, out, counts, places, t, root, comm);
    case SCATTER: return CALL(Scatter, scatter, in, n, t, out, n, t, root, comm);
    case SCATTERV: return CALL(Scatterv, scatterv, in, counts, places, t, out, n, t, root, comm);
    case ALLTOALL: return CALL(Alltoall, alltoall, in, n, t, out, n, t, comm);
    case ALLTOALLV: return CALL(Alltoallv, alltoallv, in, counts, places, t, out, counts, places, t, comm);
    case BARRIER: return CALL(Barrier, barrier, comm);
  }
  abort();
}

static unsigned char *filled(size_t len, int byte) { return memset(malloc(len + 1), byte, len); }

/* Whether each of `len` bytes is blank or else `mark`. */
static bool holds_only(const unsigned char *bytes, size_t len, int mark) {
  bool foreign = false;
  for (size_t i = 0; i < len; i++) foreign |= (bytes[i] != BLANK) & (bytes[i] != mark);
  return !foreign;
}

/* Makes a call on an input of `mark` bytes, and checks that no others reach its output. */
static int make_guarded(Call call, int mark, MPI_Comm comm) {
  MPI_Aint lower, extent;
  MPI_Type_get_extent(datatype(call.type), &lower, &extent);
  Collective c = call.collective;
  bool scatters = c == REDUCE_SCATTER || c >= SCATTER, gathers = (c >= ALLGATHER && c <= GATHERV) || c >= ALLTOALL;
  size_t chunk = call.count < 0 ? 0 : call.count * extent, len = gathers ? ranks * chunk : chunk;
  unsigned char *in = filled(scatters ? ranks * chunk : chunk, mark);
  unsigned char *block = filled(len + 2 * GUARD_BYTES, BLANK), *out = block + GUARD_BYTES;

  int code = make(call, in, out, comm);
  /* Some ranks have only sent, and learn of it here. The first call may miss every stray message. */
  CHECK(!(works(comm) && works(comm)));
  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(holds_only(out, len, mark));
  CHECK(holds_only(block, GUARD_BYTES, BLANK) && holds_only(out + len, GUARD_BYTES, BLANK));
  free(in), free(block);
  return code;
}
