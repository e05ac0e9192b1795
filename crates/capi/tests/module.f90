! What the Fortran module adds to the C functions: handles, array sections, kinds and messages.
program module_test
  use, intrinsic :: iso_c_binding, only: c_associated
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  use ringfold
  implicit none
  type(ringfold_comm), asynchronous :: comm
  type(ringfold_request) :: request
  integer :: rank, ranks, ierror, done, r, matrix(2, 4), none(0)
  integer, allocatable :: gathered(:)
  type(ringfold_accumulator) :: own, sums(2)
  real(real64) :: total, terms(5) = [1d99, 7d0, 1d0, 7d0, -1d99]

  call MPI_Init(ierror)
  call ringfold_comm_ifrom_mpi(MPI_COMM_WORLD, comm, request)
  done = 0
  do while (done == 0)
    call ringfold_test(request, done)
  end do
  call ringfold_comm_rank(comm, rank)
  call ringfold_comm_size(comm, ranks)

  matrix = 1
  call ringfold_allreduce(comm, RINGFOLD_IN_PLACE, matrix(1, :), 4_int64, RINGFOLD_INT32, &
                          RINGFOLD_SUM)
  if (any(matrix(1, :) /= ranks) .or. any(matrix(2, :) /= 1)) error stop 'a section with gaps'
  call ringfold_ibcast(comm, matrix(1, :), 4, RINGFOLD_INT32, 0, request, ierror)
  if (ierror /= RINGFOLD_ERROR_ARGUMENT) error stop 'gaps in a non-blocking call'
  if (index(ringfold_last_error(), 'not contiguous') == 0) error stop 'the message'
  call ringfold_bcast(comm, matrix, -1, RINGFOLD_INT32, 0, ierror)
  if (ierror /= RINGFOLD_ERROR_ARGUMENT) error stop 'a negative count'
  call ringfold_bcast(comm, none, 0, RINGFOLD_INT32, 0)

  allocate (gathered(ranks))
  call ringfold_allgatherv(comm, rank, gathered, [(1, r=1, ranks)], [(ranks - r, r=1, ranks)], &
                           RINGFOLD_INT32)
  if (any(gathered /= [(ranks - r, r=1, ranks)])) error stop 'lists'

  call ringfold_exact_sum(comm, terms(::2), total, 3, RINGFOLD_DOUBLE)
  if (nint(total) /= ranks) error stop 'an exact sum'
  call ringfold_exact_dot(comm, terms, abs(terms), total, 5_int64, RINGFOLD_DOUBLE)
  if (nint(total) /= 99 * ranks) error stop 'an exact dot product'
  call ringfold_accumulator_add_array(own, terms, 5, RINGFOLD_DOUBLE)
  call ringfold_accumulator_add_product(own, 2d0, 2d0)
  call ringfold_accumulator_allreduce(comm, own, 1)
  call ringfold_accumulator_merge(sums(2), own)
  call ringfold_accumulator_add(sums(2), 1d0)
  call ringfold_accumulator_allreduce(comm, sums, 2)
  call ringfold_accumulator_round(sums(2), total, RINGFOLD_DOUBLE)
  if (nint(total) /= (19 * ranks + 1) * ranks) error stop 'accumulators'

  call ringfold_comm_free(comm)
  if (c_associated(comm%handle)) error stop 'a freed handle'
  call MPI_Finalize(ierror)
end program
