// The kernels of the example `cg --device`. Each operation is rounded by itself and in the CPU's order, for its bits.

using u64 = unsigned long long;

struct Complex {
    double re, im;

    Complex conj() const { return {re, -im}; }
    Complex operator+(Complex other) const { return {__dadd_rn(re, other.re), __dadd_rn(im, other.im)}; }
    Complex operator-(Complex other) const { return {__dsub_rn(re, other.re), __dsub_rn(im, other.im)}; }
    Complex operator*(double factor) const { return {__dmul_rn(factor, re), __dmul_rn(factor, im)}; }

    Complex operator*(Complex other) const {
        return {__dsub_rn(__dmul_rn(re, other.re), __dmul_rn(im, other.im)),
                __dadd_rn(__dmul_rn(re, other.im), __dmul_rn(im, other.re))};
    }
};

// These are as in the example's device.rs.
struct Scalars {
    Complex dot;
    double norm2, next_norm2, source_norm2;
    u64 iterations, is_done;
};

struct Solver {
    Scalars *scalars;
    double *history;
    Complex *solution, *residual, *direction, *image, *padded, (*links)[4];
    const u64 *sites;
    u64 count, strides[4];
    double diagonal, tolerance;
};

static u64 index() { return blockIdx.x * u64(blockDim.x) + threadIdx.x; }

extern "C" __global__ void apply(const __grid_constant__ Solver s) {
    if (index() >= s.count) return;
    u64 site = s.sites[index()];
    Complex value = s.padded[site] * s.diagonal;
    for (int mu = 0; mu < 4; mu++) {
        u64 ahead = site + s.strides[mu], behind = site - s.strides[mu];
        value = value - (s.links[site][mu] * s.padded[ahead] + s.links[behind][mu].conj() * s.padded[behind]);
    }
    s.image[index()] = value;
}

extern "C" __global__ void step(const __grid_constant__ Solver s) {
    if (index() >= s.count || s.scalars->is_done) return;
    double step = s.scalars->norm2 / s.scalars->dot.re;
    s.solution[index()] = s.solution[index()] + s.direction[index()] * step;
    s.residual[index()] = s.residual[index()] + s.image[index()] * -step;
}

extern "C" __global__ void turn(const __grid_constant__ Solver s) {
    if (index() >= s.count || s.scalars->is_done) return;
    s.direction[index()] = s.residual[index()] + s.direction[index()] * (s.scalars->next_norm2 / s.scalars->norm2);
}

extern "C" __global__ void tally(const __grid_constant__ Solver s) {
    Scalars &scalars = *s.scalars;
    if (index() > 0 || scalars.is_done) return;
    scalars.norm2 = scalars.next_norm2;
    double relative = s.history[scalars.iterations++] = sqrt(scalars.norm2 / scalars.source_norm2);
    scalars.is_done = relative <= s.tolerance;
}
