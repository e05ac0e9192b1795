// A stream-ordered call's gate: hands a few bytes to the host, waits for the host's word, and takes a few back.

#include "unit.cuh"

// As in src/ordered/mod.rs and src/cuda/follower.rs.
struct Crossing {
    const u8 *from;
    u8 *to;
    u64 len;
};

struct Gate {
    Crossing before, after;
    u32 *reached, *opened;
    u32 number;
};

static void cross(Crossing crossing) {
    for (u64 at = threadIdx.x * sizeof(Unit); at < crossing.len; at += blockDim.x * sizeof(Unit)) {
        u32 len = min(crossing.len - at, u64(sizeof(Unit)));
        store(crossing.to + at, len, load(crossing.from + at, len));
    }
}

// It runs as one block.
extern "C" __global__ void gate(const __grid_constant__ Gate gate) {
    cross(gate.before);
    __syncthreads();
    if (threadIdx.x == 0) {
        asm volatile("st.release.sys.u32 [%0], %1;" ::"l"(gate.reached), "r"(gate.number) : "memory");
        for (u32 is_open = 0; !is_open;)
            asm volatile("ld.acquire.sys.u32 %0, [%1];" : "=r"(is_open) : "l"(gate.opened) : "memory");
        *gate.opened = 0;
    }
    __syncthreads();
    cross(gate.after);
}
