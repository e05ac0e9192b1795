// Copies between strided parts of two arrays: packs a halo, unpacks it, or wraps it round.

// As in ring-core's strided.rs, except that every length is in units.
struct Axis {
    unsigned long long count, block, stride, jump;
};

struct Strided {
    char *start;
    Axis axes[9];
};

struct Parameters {
    Strided from, to;
    unsigned long long first, end, unit_bytes;
};

// Positions are split in 32 bits where they fit, since a GPU divides those several times as fast.
template <typename Position>
static unsigned long long offset(const Strided &array, Position position) {
    unsigned long long total = 0;
#pragma unroll 1
    for (unsigned i = 0; position > 0; i++) {
        const Axis &axis = array.axes[i];
        Position value = position;
        position = position < axis.count ? 0 : position / Position(axis.count);
        value -= position * Position(axis.count);
        Position blocks = value < axis.block ? 0 : value / Position(axis.block);
        total += blocks * axis.jump + (value - blocks * axis.block) * axis.stride;
    }
    return total;
}

template <typename Unit>
static void copy(const Parameters &p, unsigned long long from, unsigned long long to) {
    reinterpret_cast<Unit *>(p.to.start)[to] = reinterpret_cast<const Unit *>(p.from.start)[from];
}

extern "C" __global__ void patch(const __grid_constant__ Parameters p) {
    unsigned long long position = p.first + blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (position >= p.end) return;
    bool narrow = p.end >> 32 == 0;
    unsigned long long from = narrow ? offset<unsigned>(p.from, position) : offset(p.from, position);
    unsigned long long to = narrow ? offset<unsigned>(p.to, position) : offset(p.to, position);
    switch (p.unit_bytes) {
        case 16: return copy<uint4>(p, from, to);
        case 8: return copy<uint2>(p, from, to);
        case 4: return copy<unsigned>(p, from, to);
        case 2: return copy<unsigned short>(p, from, to);
        default: return copy<char>(p, from, to);
    }
}
