! One program for the three Fortran bindings: mpif.h, or -DUSE_MPI, or -DUSE_MPI_F08.
! Nine of its all-reduces are to be served, and one passed on. It makes each other collective
! once. Needs 3 ranks or more.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module user_ops
  implicit none
contains
#ifdef USE_MPI_F08
  subroutine keep_left(left, right, count, datatype)
    use iso_c_binding
    use mpi_f08, only: MPI_Datatype
    type(c_ptr), value :: left, right
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    call c_f_pointer(left, from, [count])
    call c_f_pointer(right, to, [count])
    to = from
  end subroutine
#else
  subroutine keep_left(left, right, count, datatype)
    integer :: count, datatype, left(count), right(count)
    right = left
  end subroutine
#endif
end module

program bindings
  use user_ops
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
  include 'mpif.h'
#endif
  HANDLE(MPI_Comm) :: side, bridge
  HANDLE(MPI_Datatype) :: precise
  HANDLE(MPI_Op) :: op
  integer :: rank, ranks, provided, error, i, n(2), total(2)
  double precision :: x(5000), located(2), best(2)
  complex :: z(1)
  logical :: flags(2)

#ifdef USE_MPI_F08
  call MPI_Init()
#elif defined(USE_MPI)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
#else
  call MPI_Init(error)
#endif
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  x = [(i, i = 1, size(x))]
  error = -1
  call MPI_Allreduce(MPI_IN_PLACE, x, size(x), MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  call check(error == MPI_SUCCESS .and. all(x == [(i * ranks, i = 1, size(x))]), 'in place')

  z = (0, 1)
#ifdef USE_MPI_F08
  call MPI_Allreduce(MPI_IN_PLACE, z, 1, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD)
#else
  call MPI_Allreduce(MPI_IN_PLACE, z, 1, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD, error)
#endif
  call check(z(1) == (0, 1)**ranks, 'complex product')

  flags = [.true., rank /= 1]
  call MPI_Allreduce(MPI_IN_PLACE, flags, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, error)
  call check(flags(1) .and. .not. flags(2), 'logical and')

  located = [min(rank, 1), rank]
  call MPI_Allreduce(located, best, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, error)
  call check(all(best == 1), 'maxloc')

  call MPI_Type_create_f90_real(15, MPI_UNDEFINED, precise, error)
  call MPI_Allreduce(located, best, 2, precise, MPI_MAX, MPI_COMM_WORLD, error)
  call check(all(best == [1, ranks - 1]), 'type chosen by precision')

  n = rank + 1
  call MPI_Op_create(keep_left, .false., op, error)
  call MPI_Allreduce(n, total, 2, MPI_INTEGER, op, MPI_COMM_WORLD, error)
  call MPI_Op_free(op, error)
  call check(all(total == 1), 'user op')

  call other_collectives()

  n = 1
  do i = 0, 2
    call MPI_Comm_split(MPI_COMM_WORLD, merge(0, 1, rank < i), 0, side, error)
    call MPI_Allreduce(n, total, 2, MPI_INTEGER4, MPI_SUM, side, error)
    call check(all(total == merge(i, ranks - i, rank < i)), 'reused handle')
    if (i < 2) call MPI_Comm_free(side, error)
  end do

  call MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, merge(2, 0, rank < 2), 1, bridge, error)
  call MPI_Allreduce(n, total, 2, MPI_INTEGER, MPI_SUM, bridge, error)
  call check(all(total == merge(ranks - 2, 2, rank < 2)), 'intercommunicator')

  call MPI_Comm_set_errhandler(side, MPI_ERRORS_RETURN, error)
  call MPI_Allreduce(located, best, 1, MPI_DOUBLE_PRECISION, MPI_BOR, side, error)
  call check(error == MPI_ERR_OP, 'error code')
  call MPI_Finalize(error)

contains

  subroutine other_collectives()
    HANDLE(MPI_Comm) :: c
    HANDLE(MPI_Datatype) :: t
    HANDLE(MPI_Request) :: request, requests(3)
    HANDLE(MPI_Datatype) :: types(ranks)
    integer :: one(1), got(1), each(ranks), ones(ranks), up(ranks), down(ranks), bytes(ranks)
    c = MPI_COMM_WORLD; t = MPI_INTEGER
    one = rank; ones = 1; up = [(i - 1, i = 1, ranks)]; down = ranks - 1 - up

    each(rank + 1) = rank
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, each, 1, t, c, error)
    call check(all(each == up), 'all-gather')
    call MPI_Allgatherv(one, 1, t, each, ones, down, t, c, error)
    call check(all(each == down), 'all-gatherv')
    call MPI_Gather(one, 1, t, each, 1, t, 1, c, error)
    call MPI_Scatterv(each, ones, down, t, got, 1, t, 1, c, error)
    call check(got(1) == ranks - 1 - rank, 'gather and scatterv')
    call MPI_Gatherv(got, 1, t, each, ones, down, t, 2, c, error)
    call MPI_Scatter(each, 1, t, got, 1, t, 2, c, error)
    call check(got(1) == rank, 'gatherv and scatter')
    call MPI_Reduce(one, got, 1, t, MPI_SUM, 1, c, error)
    call MPI_Bcast(got, 1, t, 1, c, error)
    call check(got(1) == sum(up), 'reduce and broadcast')
    call MPI_Reduce_scatter(up, got, ones, t, MPI_SUM, c, error)
    each = up
    call MPI_Reduce_scatter_block(MPI_IN_PLACE, each, 1, t, MPI_SUM, c, error)
    call check(got(1) == rank * ranks .and. each(1) == got(1), 'reduce-scatter')
    call MPI_Scan(ones, got, 1, t, MPI_SUM, c, error)
    call MPI_Exscan(MPI_IN_PLACE, got, 1, t, MPI_SUM, c, error)
    call check(rank == 0 .or. got(1) == sum(up(:rank + 1)), 'scans')
    call MPI_Alltoall(up, 1, t, each, 1, t, c, error)
    call check(all(each == rank), 'all-to-all')
    call MPI_Alltoallv(MPI_IN_PLACE, ones, up, t, each, ones, down, t, c, error)
    call check(all(each == down), 'all-to-all-v')
    types = t; bytes = 4 * down
    call MPI_Ialltoallw(up, ones, bytes, types, each, ones, bytes, types, c, requests(1), error)
    call MPI_Isend(up, 0, t, MPI_PROC_NULL, 0, c, requests(2), error)
    call MPI_Ibarrier(c, requests(3), error)
    call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)
    call check(all(each == ranks - 1 - rank) .and. requests(1) == MPI_REQUEST_NULL, 'mixed requests')
    call MPI_Iallreduce(MPI_IN_PLACE, one, 1, t, MPI_SUM, c, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check(one(1) == sum(up), 'non-blocking')
  end subroutine

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine
end program
