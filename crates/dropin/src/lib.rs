//! A preloadable MPI_Allreduce.
