//! Messages between ranks: threads, shared memory and MPI point-to-point.
