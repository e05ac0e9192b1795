// The fold kernel: one pass over any number of operands, in any tree, into any number of targets.
//
// Each thread takes one unit. It reads that of every operand before it writes any, so a target may
// be an operand. After a change, run scripts/kernels.

#include "reduction.cuh"

constexpr int MAX_OPERANDS = 256;
constexpr int MAX_TARGETS = 32;

// As in src/cuda/kernel.rs, which explains the fields.
struct Parameters {
    Reduction reduction;
    u64 len;
    u32 unit_bytes, skew;
    u32 operand_count, target_count;
    u8 *targets[MAX_TARGETS];
    const u8 *operands[MAX_OPERANDS];
    u8 merges[MAX_OPERANDS];
};

// The subtrees that wait for their right halves: a row for each depth, a column for each thread.
extern __shared__ Unit stacks[];

inline Unit evaluate(const Parameters &call, Reduction reduction, u64 start, u32 len) {
    u32 above = threadIdx.x;
    for (u32 next = 0;;) {
        // Two loads in flight saturate the memory. More only cost registers.
        Unit first = load(call.operands[next] + start, len), second;
        if (next + 1 < call.operand_count) second = load(call.operands[next + 1] + start, len);

#pragma unroll 1
        do {
            Unit top = reduction.prepare(first);
#pragma unroll 1
            for (u32 merges = call.merges[next]; merges > 0; merges--)
                top = reduction.combine(stacks[above -= blockDim.x], top);
            if (++next == call.operand_count) return reduction.canonical(top);

            stacks[above] = top;
            above += blockDim.x;
            first = second;
        } while (next % 2 != 0);
    }
}

inline void run(const Parameters &call, Reduction reduction) {
    u64 skewed = (u64(blockIdx.x) * blockDim.x + threadIdx.x) * call.unit_bytes;
    u64 start = skewed - call.skew;
    u32 len = call.unit_bytes;
    if (skewed < call.skew || start + len > call.len) {
        // Clip a unit that overhangs either end.
        u64 end = skewed + len > call.skew ? min(start + len, call.len) : 0;
        start = skewed > call.skew ? start : 0;
        if (start >= end) return;
        len = end - start;
    }

    Unit result = evaluate(call, reduction, start, len);
#pragma unroll 1
    for (u32 i = 0; i < call.target_count; i++) store(call.targets[i] + start, len, result);
}

extern "C" __global__ void fold(const __grid_constant__ Parameters call) {
    run(call, call.reduction);
}

// Rounding by hand leaves this sum no time to spare for choosing the op.
extern "C" __global__ void sum_bf16(const __grid_constant__ Parameters call) {
    run(call, {BF16, Sum});
}
