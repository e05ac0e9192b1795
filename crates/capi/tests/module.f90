! What the Fortran module adds to the C functions: handles, array sections, kinds, strings and messages.
module ops
  use, intrinsic :: iso_c_binding
  implicit none
contains
  ! Appends the right digit to the left number, in the base that the context points to.
  integer(c_int) function append(left, right, count, base) bind(c)
    integer(c_size_t), value :: count
    integer(c_int), intent(in) :: left(count), base
    integer(c_int), intent(inout) :: right(count)
    right = base * left + right
    append = 0
  end function
end module

program module_test
  use, intrinsic :: iso_c_binding
  use ops
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi
  use ringfold
  implicit none
  type(ringfold_comm), asynchronous :: comm
  type(ringfold_request) :: request
  integer :: rank, ranks, ierror, done, r, matrix(2, 4), none(0)
  integer, allocatable :: gathered(:)
  type(ringfold_accumulator) :: own, sums(2)
  real(real64), target :: total, terms(5) = [1d99, 7d0, 1d0, 7d0, -1d99]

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

  call own_settings_and_op()
  call several_totals()
  call arrays()
  call ringfold_comm_free(comm)
  call MPI_Finalize(ierror)

contains

  subroutine own_settings_and_op()
    type(ringfold_settings) :: settings
    character(20) :: rule_name = 'relay'
    integer, target :: base = 10
    integer :: rule, op, digits
    call ringfold_settings_create(settings)
    call ringfold_settings_set(settings, 'sum', rule_name)
    call ringfold_settings_set(settings, 'procs', '3.1')
    call ringfold_comm_from_mpi_with(MPI_COMM_WORLD, settings, comm)
    call ringfold_settings_free(settings)
    call ringfold_comm_rule(comm, rule)
    if (rule /= RINGFOLD_RELAY) error stop 'settings'
    call ringfold_op_create(c_funloc(append), c_loc(base), 4, op)
    call ringfold_allreduce(comm, rank + 1, digits, 1, RINGFOLD_INT32, op)
    call ringfold_op_free(op)
    if (digits /= 123) error stop 'a custom op'
  end subroutine

  subroutine several_totals()
    real(real64), target :: ones(5) = 1
    real(real64), asynchronous :: totals(3)
    type(ringfold_accumulator), asynchronous :: products
    call ringfold_iexact_totals(comm, 3, [ringfold_dot_terms(terms, ones), ringfold_sum_terms(ones), &
                                          ringfold_norm2_terms(ones)], totals, 5_int64, RINGFOLD_DOUBLE, request)
    call ringfold_wait(request)
    if (any(nint(totals) /= ranks * [15, 5, 5])) error stop 'several totals'
    call ringfold_exact_totals(comm, 1, [ringfold_sum_terms(terms(::2))], totals, 3, RINGFOLD_DOUBLE, ierror)
    if (index(ringfold_last_error(), '`terms[0]`: `x` is null or') == 0) error stop 'gaps among several totals'
    call ringfold_iexact_sum(comm, terms(::2), totals(1), 3, RINGFOLD_DOUBLE, request)
    call ringfold_wait(request)
    if (nint(totals(1)) /= ranks) error stop 'gaps in a total that does not block'
    call ringfold_accumulator_add_products(products, terms, ones, 5, RINGFOLD_DOUBLE)
    call ringfold_accumulator_iallreduce(comm, products, 1, request)
    call ringfold_wait(request)
    call ringfold_accumulator_round(products, total, RINGFOLD_DOUBLE)
    if (nint(total) /= 15 * ranks) error stop 'products of arrays'
  end subroutine

  ! Each rank has two columns, and a halo of one on both sides.
  subroutine arrays()
    type(ringfold_partition) :: columns
    type(ringfold_transfer) :: scatter, halo
    integer(c_size_t) :: extents(2), offset
    integer :: whole(4, 0:5), part(4, 2), padded(4, 4), owner
    whole = reshape([(r, r=1, 24)], [4, 6])
    call ringfold_partition_blocked(comm, 2, [6, 4], columns)
    call ringfold_partition_part(columns, rank, extents)
    call ringfold_partition_locate(columns, [5, 1], owner, offset)
    if (any(extents /= [2, 4]) .or. owner /= 2 .or. offset /= 5) error stop 'a partition'
    call ringfold_transfer_scatter(comm, columns, 0, 1, RINGFOLD_INT32, scatter)
    call ringfold_transfer_halo(comm, columns, [1, 0], [1, 0], 0, 1, RINGFOLD_INT32, halo)
    call ringfold_transfer_run(comm, scatter, whole, part)
    call ringfold_transfer_run(comm, halo, part, padded)
    if (any(padded /= whole(:, modulo(2 * rank + [-1, 0, 1, 2], 6)))) error stop 'a scatter and a halo'
    call ringfold_transfer_free(scatter)
    call ringfold_transfer_free(halo)
    call ringfold_partition_free(columns)
  end subroutine
end program
