// Conjugate gradient for a complex field on a 4-D lattice. It prints what the Rust example `cg` prints, on any grid.
//
//   mpicc -O2 -ffp-contract=off cg.c $(pkg-config --cflags --libs ringfold) -lm -o cg
//   mpirun -n 6 ./cg 8.8.8.12 1.1.2.3
//
// It solves (m² − ∇²)x = b in a random U(1) gauge field. A site's arithmetic does not depend on who owns it, and every
// sum over sites is exact. Without -ffp-contract=off, the bits would depend on how the compiler fuses products.
#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <ringfold.h>
#include <stdio.h>
#include <stdlib.h>

typedef double complex Complex;
enum { COMPLEX = RINGFOLD_COMPLEX_DOUBLE, MOST_ITERATIONS = 10000 };
static const double MASS = 0.1, TOLERANCE = 1e-12;
static const int ONES[] = {1, 1, 1, 1};

// One rank's rows of the operator, on a periodic lattice.
typedef struct {
  ringfold_comm *comm;
  ringfold_partition *lattice;
  ringfold_transfer *exchange;
  int rank;
  size_t count;
  // These two have a halo.
  Complex (*links)[4], *padded;
  // Where each of the rank's own sites lies in them, and how far apart neighbours are.
  size_t *sites, strides[4];
} Laplacian;

static void fail(const char *problem) {
  fprintf(stderr, "cg: %s\n", problem);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void check(int status) {
  if (status != RINGFOLD_SUCCESS) fail(ringfold_last_error());
}

static void *zeros(size_t count, size_t bytes) {
  void *array = calloc(count + 1, bytes);
  if (!array) fail("out of memory; take a smaller lattice");
  return array;
}

// A step of SplitMix64.
static uint64_t mix(uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// A random number in the unit square round 0 that depends only on a site's global index and a stream.
static Complex noise(const Laplacian *op, size_t site, uint64_t stream) {
  size_t index[4];
  check(ringfold_partition_index(op->lattice, op->rank, site, index));
  for (int mu = 0; mu < 4; mu++) stream = mix(stream) ^ index[mu];
  uint64_t bits = mix(stream);
  return CMPLX((int32_t)bits, (int32_t)(bits >> 32)) / 0x1p32;
}

static void lay_out(Laplacian *op, const size_t extents[4]) {
  size_t own[4], padded;
  check(ringfold_comm_rank(op->comm, &op->rank));
  check(ringfold_partition_blocked(op->comm, 4, extents, &op->lattice));
  check(ringfold_partition_part(op->lattice, op->rank, own));
  check(ringfold_transfer_halo(op->comm, op->lattice, ONES, ONES, 0, 1, COMPLEX, &op->exchange));
  check(ringfold_transfer_counts(op->exchange, &op->count, &padded));
  op->links = zeros(padded, sizeof *op->links);
  op->padded = zeros(padded, sizeof *op->padded);
  op->sites = zeros(op->count, sizeof *op->sites);
  for (size_t mu = 4, stride = 1, inner = 1; mu--; stride *= own[mu] + 2, inner *= own[mu]) {
    op->strides[mu] = stride;
    for (size_t i = 0; i < op->count; i++) op->sites[i] += (i / inner % own[mu] + 1) * stride;
  }
}

static void draw_links(Laplacian *op) {
  for (size_t i = 0; i < op->count; i++)
    for (int mu = 0; mu < 4; mu++) {
      Complex z = 1 + noise(op, i, mu);
      op->links[op->sites[i]][mu] = z / sqrt(creal(z) * creal(z) + cimag(z) * cimag(z));
    }
  ringfold_transfer *exchange;
  check(ringfold_transfer_halo(op->comm, op->lattice, ONES, ONES, 0, 4, COMPLEX, &exchange));
  check(ringfold_transfer_run(op->comm, exchange, RINGFOLD_IN_PLACE, op->links));
  check(ringfold_transfer_free(&exchange));
}

static void apply(const Laplacian *op, const Complex *field, Complex *image) {
  check(ringfold_transfer_run(op->comm, op->exchange, field, op->padded));
  for (size_t i = 0; i < op->count; i++) {
    size_t site = op->sites[i];
    image[i] = (MASS * MASS + 8) * op->padded[site];
    for (int mu = 0; mu < 4; mu++) {
      size_t ahead = site + op->strides[mu], behind = site - op->strides[mu];
      image[i] -= op->links[site][mu] * op->padded[ahead] + conj(op->links[behind][mu]) * op->padded[behind];
    }
  }
}

// Ends a line with a number as Rust writes it.
static void print_number(double number) {
  char text[32];
  snprintf(text, sizeof text, "%.16e", number);
  printf("%.18se%d\n", text, atoi(text + 19));
}

static void solve(const Laplacian *op, const Complex *source, Complex *solution) {
  size_t count = op->count;
  Complex *residual = zeros(3 * count, sizeof(Complex)), *direction = residual + count, *image = direction + count;
  for (size_t i = 0; i < count; i++) residual[i] = direction[i] = source[i];
  double source_norm2;
  check(ringfold_exact_norm2(op->comm, source, &source_norm2, count, COMPLEX));
  double norm2 = source_norm2;
  for (int iteration = 0;; iteration++) {
    double relative = sqrt(norm2 / source_norm2), previous = norm2;
    if (op->rank == 0) printf("iteration %4d: residual ", iteration), print_number(relative);
    if (relative <= TOLERANCE) break;
    if (iteration == MOST_ITERATIONS) fail("no convergence");
    Complex curvature;
    apply(op, direction, image);
    check(ringfold_exact_dot(op->comm, direction, image, &curvature, count, COMPLEX));
    double step = norm2 / creal(curvature);
    for (size_t i = 0; i < count; i++) residual[i] -= step * image[i];
    // The solution is updated while the norm is on its way.
    ringfold_request *request;
    check(ringfold_iexact_norm2(op->comm, residual, &norm2, count, COMPLEX, &request));
    for (size_t i = 0; i < count; i++) solution[i] += step * direction[i];
    check(ringfold_wait(&request));
    for (size_t i = 0; i < count; i++) direction[i] = residual[i] + norm2 / previous * direction[i];
  }
  free(residual);
}

// The residual from applying the operator afresh, which the iteration only estimates.
static double true_residual(const Laplacian *op, const Complex *source, const Complex *solution) {
  Complex *residual = zeros(op->count, sizeof(Complex)), norms2[2];
  apply(op, solution, residual);
  for (size_t i = 0; i < op->count; i++) residual[i] -= source[i];
  const ringfold_terms both[] = {{RINGFOLD_TOTAL_NORM2, residual, NULL}, {RINGFOLD_TOTAL_NORM2, source, NULL}};
  check(ringfold_exact_totals(op->comm, 2, both, norms2, op->count, COMPLEX));
  free(residual);
  return sqrt(creal(norms2[0]) / creal(norms2[1]));
}

// That of the whole field, on rank 0.
static uint64_t digest(const Laplacian *op, const Complex *field) {
  ringfold_transfer *gather;
  size_t sent, received;
  check(ringfold_transfer_gather(op->comm, op->lattice, 0, 2, RINGFOLD_UINT64, &gather));
  check(ringfold_transfer_counts(gather, &sent, &received));
  uint64_t *words = zeros(received, sizeof *words), digest = 0;
  check(ringfold_transfer_run(op->comm, gather, field, words));
  for (size_t i = 0; i < received; i++) digest ^= mix(words[i] ^ mix(i));
  check(ringfold_transfer_free(&gather));
  free(words);
  return digest;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  size_t n[4];
  if (argc != 3 || sscanf(argv[1], "%zu.%zu.%zu.%zu%c", n, n + 1, n + 2, n + 3, &(char){0}) != 4 ||
      !(n[0] && n[1] && n[2] && n[3]))
    fail("give the lattice and the grid, as in: cg 8.8.8.12 1.1.2.3");
  Laplacian op;
  ringfold_settings *settings;
  check(ringfold_settings_create(&settings));
  check(ringfold_settings_set(settings, "procs", argv[2]));
  check(ringfold_comm_from_mpi_with(MPI_COMM_WORLD, settings, &op.comm));
  check(ringfold_settings_free(&settings));
  lay_out(&op, n);
  draw_links(&op);

  Complex *source = zeros(2 * op.count, sizeof(Complex)), *solution = source + op.count;
  for (size_t i = 0; i < op.count; i++) source[i] = noise(&op, i, 4);
  solve(&op, source, solution);
  double residual = true_residual(&op, source, solution);
  uint64_t bits = digest(&op, solution);
  if (op.rank == 0) {
    printf("true residual "), print_number(residual);
    printf("solution's digest %016" PRIx64 "\n", bits);
  }

  free(source), free(op.links), free(op.padded), free(op.sites);
  check(ringfold_transfer_free(&op.exchange));
  check(ringfold_partition_free(&op.lattice));
  check(ringfold_comm_free(&op.comm));
  MPI_Finalize();
  return !(residual <= 10 * TOLERANCE);
}
