//! Deterministic ring schedules, their executor and the CPU kernels.
