//! The job's own MPI library, bound at run time.
