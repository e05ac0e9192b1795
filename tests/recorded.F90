! A program to record, in the binding that the macro MPIF_H or USE_MPI_F08 picks.
program recorded
#ifdef USE_MPI_F08
  use mpi_f08
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rank, total, code
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  total = rank + command_argument_count()
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
  call MPI_Bcast(rank, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, code)
  call MPI_Finalize(code)
end program
