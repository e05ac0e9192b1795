// What all fold kernels share: their parameters, and the way from operands to targets.
//
// Each thread takes one unit. It reads that of every operand before it writes any, so a target may
// be an operand.
#pragma once

#include "reduction.cuh"

constexpr int MAX_OPERANDS = 256;
constexpr int MAX_TARGETS = 32;

// As in src/cuda/fold.rs, which explains the fields.
struct Parameters {
    Reduction reduction;
    u64 len;
    u32 unit_bytes, skew;
    u32 operand_count, target_count;
    u8 *targets[MAX_TARGETS];
    const u8 *operands[MAX_OPERANDS];
    u8 merges[MAX_OPERANDS];
};

// Stores `evaluate(start, len)` of this thread's unit in every target.
template <class Evaluate> void fold_unit(const Parameters &call, Evaluate evaluate) {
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

    Unit result = evaluate(start, len);
#pragma unroll 1
    for (u32 i = 0; i < call.target_count; i++) store(call.targets[i] + start, len, result);
}
