// Copies between strided parts of arrays: packs halos and datatypes, unpacks them, or wraps them round.
//
// One launch does a whole batch of copies, and each block works on one of them.

using u64 = unsigned long long;

// These and the structs are as in src/cuda/patch.rs. Every length is in units.
constexpr int MOST_COPIES = 32, WORDS = 480, THREAD_UNITS = 4;

struct Axis {
    u64 count, block, stride, jump;
};

// The axes of its source follow it, and then those of its target.
struct Copy {
    char *from, *to;
    u64 first, end;
    unsigned unit_bytes, from_axes;
};

struct Batch {
    // The first block of each copy, and then numbers above any block's.
    unsigned first_blocks[MOST_COPIES];
    // Where each starts among the words.
    unsigned short starts[MOST_COPIES];
    u64 words[WORDS];
};

// Positions are split in 32 bits where they fit, since a GPU divides those several times as fast.
template <class Position> static u64 offset(const Axis *axis, Position position) {
    u64 total = 0;
#pragma unroll 1
    for (; position > 0; axis++) {
        Position value = position;
        position = position < axis->count ? 0 : position / Position(axis->count);
        value -= position * Position(axis->count);
        Position blocks = value < axis->block ? 0 : value / Position(axis->block);
        total += blocks * axis->jump + (value - blocks * axis->block) * axis->stride;
    }
    return total;
}

template <class Unit>
static void move(const Copy &copy, const u64 (&from)[THREAD_UNITS], const u64 (&to)[THREAD_UNITS], int count) {
    Unit units[THREAD_UNITS];
#pragma unroll
    for (int i = 0; i < THREAD_UNITS; i++)
        if (i < count) units[i] = reinterpret_cast<const Unit *>(copy.from)[from[i]];
#pragma unroll
    for (int i = 0; i < THREAD_UNITS; i++)
        if (i < count) reinterpret_cast<Unit *>(copy.to)[to[i]] = units[i];
}

extern "C" __global__ void patch(const __grid_constant__ Batch batch) {
    unsigned index = 0;
    for (unsigned step = MOST_COPIES / 2; step > 0; step /= 2)
        if (batch.first_blocks[index + step] <= blockIdx.x) index += step;
    const Copy &copy = *reinterpret_cast<const Copy *>(batch.words + batch.starts[index]);
    const Axis *from_axes = reinterpret_cast<const Axis *>(&copy + 1), *to_axes = from_axes + copy.from_axes;

    u64 position = copy.first + u64(blockIdx.x - batch.first_blocks[index]) * blockDim.x * THREAD_UNITS + threadIdx.x;
    u64 from[THREAD_UNITS], to[THREAD_UNITS];
    int count = 0;
#pragma unroll
    for (int i = 0; i < THREAD_UNITS; i++, position += blockDim.x) {
        if (position >= copy.end) continue;
        bool is_wide = copy.end >> 32;
        from[i] = is_wide ? offset(from_axes, position) : offset<unsigned>(from_axes, position);
        to[i] = is_wide ? offset(to_axes, position) : offset<unsigned>(to_axes, position);
        count++;
    }
    switch (copy.unit_bytes) {
        case 16: return move<uint4>(copy, from, to, count);
        case 8: return move<uint2>(copy, from, to, count);
        case 4: return move<unsigned>(copy, from, to, count);
        case 2: return move<unsigned short>(copy, from, to, count);
        default: return move<char>(copy, from, to, count);
    }
}
