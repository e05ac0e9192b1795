! The norm of a field, the same however it is distributed, and a non-blocking sum of the field.
!
!   mpif90 norm.f90 $(pkg-config --cflags --libs ringfold-fortran) && mpirun -n 3 ./a.out
program norm
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use ringfold
  implicit none
  type(ringfold_comm) :: comm
  type(ringfold_request) :: request
  real(real64), asynchronous :: field(4, 4, 4)
  real(real64) :: squares
  integer :: rank, ranks

  call MPI_Init()
  call ringfold_comm_from_mpi(MPI_COMM_WORLD, comm)
  call ringfold_comm_rank(comm, rank)
  call ringfold_comm_size(comm, ranks)
  field = 0.5_real64

  call ringfold_exact_norm2(comm, field, squares, size(field), RINGFOLD_DOUBLE)
  if (squares /= 16 * ranks) error stop 'the norm is wrong'
  if (rank == 0) print '(a, f0.3)', 'the norm is ', sqrt(squares)

  call ringfold_iallreduce(comm, RINGFOLD_IN_PLACE, field, size(field), RINGFOLD_DOUBLE, &
                           RINGFOLD_SUM, request)
  call ringfold_wait(request)
  if (any(field /= 0.5_real64 * ranks)) error stop 'the sum is wrong'

  call ringfold_comm_free(comm)
  call MPI_Finalize()
end program
