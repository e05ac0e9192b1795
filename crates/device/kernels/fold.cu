// The fold kernel: one pass over any number of operands, in any tree, into any number of targets.
//
// After a change, run scripts/kernels.

#include "fold.cuh"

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
    fold_unit(call, [&](u64 start, u32 len) { return evaluate(call, reduction, start, len); });
}

extern "C" __global__ void fold(const __grid_constant__ Parameters call) {
    run(call, call.reduction);
}

// Rounding by hand leaves this sum no time to spare for choosing the op.
extern "C" __global__ void sum_bf16(const __grid_constant__ Parameters call) {
    run(call, {BF16, Sum});
}
