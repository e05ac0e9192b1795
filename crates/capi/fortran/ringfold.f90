! ringfold for Fortran 2018. ringfold.f90 is generated from ringfold.f90.in and ringfold.h.
!
! Each function of ringfold.h is a subroutine here, with the same arguments and an optional ierror.
! Without that, an error stops the program with its message. The counts and offsets of a call are all
! 32-bit or all 64-bit, and those that it gives back are integer(c_size_t). Ranks, axes, indices and
! offsets count from 0.
module ringfold
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, int32, int64
  implicit none
  private
  public :: ringfold_last_error, ringfold_sum_terms, ringfold_dot_terms, ringfold_norm2_terms

  ! A handle is null unless c_associated(comm%handle).
  type, bind(c), public :: ringfold_comm
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_request
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_settings
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_partition
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_transfer
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_registration
    type(c_ptr) :: handle = c_null_ptr
  end type

  type, bind(c), public :: ringfold_callbacks
    type(c_ptr) :: context = c_null_ptr
    type(c_funptr) :: send = c_null_funptr, receive = c_null_funptr, test = c_null_funptr
    type(c_funptr) :: cancel_receive = c_null_funptr, forget_send = c_null_funptr
    type(c_funptr) :: idle = c_null_funptr, release = c_null_funptr
    integer(c_int) :: any_source = 0, largest_tag = 0
  end type

  ! Make one with ringfold_sum_terms(x), ringfold_dot_terms(x, y) or ringfold_norm2_terms(x), of
  ! arrays that have the attribute target.
  type, bind(c), public :: ringfold_terms
    integer(c_int) :: total = 0
    type(c_ptr) :: x = c_null_ptr, y = c_null_ptr
  end type

  ! Only its address matters.
  integer, target, public :: RINGFOLD_IN_PLACE = 0

  integer, parameter, public :: RINGFOLD_ACCUMULATOR_WORDS = 142
  integer, parameter, public :: RINGFOLD_ANY_SOURCE = -1
  integer, parameter, public :: RINGFOLD_NO_NODE = -1
  integer, parameter, public :: RINGFOLD_NO_COLOR = -1
  integer, parameter, public :: RINGFOLD_WHOLE = -1
  integer, parameter, public :: RINGFOLD_SUCCESS = 0
  integer, parameter, public :: RINGFOLD_ERROR_ARGUMENT = 1
  integer, parameter, public :: RINGFOLD_ERROR_OP = 2
  integer, parameter, public :: RINGFOLD_ERROR_SETTING = 3
  integer, parameter, public :: RINGFOLD_ERROR_MISMATCH = 4
  integer, parameter, public :: RINGFOLD_ERROR_TRANSPORT = 5
  integer, parameter, public :: RINGFOLD_ERROR_DEVICE = 6
  integer, parameter, public :: RINGFOLD_ERROR_TIMEOUT = 7
  integer, parameter, public :: RINGFOLD_ERROR_ABORTED = 8
  integer, parameter, public :: RINGFOLD_ERROR_INTERNAL = 9
  integer, parameter, public :: RINGFOLD_INT8 = 100
  integer, parameter, public :: RINGFOLD_INT16 = 101
  integer, parameter, public :: RINGFOLD_INT32 = 102
  integer, parameter, public :: RINGFOLD_INT64 = 103
  integer, parameter, public :: RINGFOLD_UINT8 = 104
  integer, parameter, public :: RINGFOLD_UINT16 = 105
  integer, parameter, public :: RINGFOLD_UINT32 = 106
  integer, parameter, public :: RINGFOLD_UINT64 = 107
  integer, parameter, public :: RINGFOLD_FLOAT16 = 108
  integer, parameter, public :: RINGFOLD_BFLOAT16 = 109
  integer, parameter, public :: RINGFOLD_FLOAT = 110
  integer, parameter, public :: RINGFOLD_DOUBLE = 111
  integer, parameter, public :: RINGFOLD_COMPLEX_FLOAT = 112
  integer, parameter, public :: RINGFOLD_COMPLEX_DOUBLE = 113
  integer, parameter, public :: RINGFOLD_INT32_INT32 = 114
  integer, parameter, public :: RINGFOLD_FLOAT_INT32 = 115
  integer, parameter, public :: RINGFOLD_FLOAT_FLOAT = 116
  integer, parameter, public :: RINGFOLD_DOUBLE_DOUBLE = 117
  integer, parameter, public :: RINGFOLD_PACKED_INT16_INT32 = 118
  integer, parameter, public :: RINGFOLD_PACKED_INT64_INT32 = 119
  integer, parameter, public :: RINGFOLD_PACKED_DOUBLE_INT32 = 120
  integer, parameter, public :: RINGFOLD_CUSTOM = 199
  integer, parameter, public :: RINGFOLD_SUM = 200
  integer, parameter, public :: RINGFOLD_PROD = 201
  integer, parameter, public :: RINGFOLD_MIN = 202
  integer, parameter, public :: RINGFOLD_MAX = 203
  integer, parameter, public :: RINGFOLD_LAND = 204
  integer, parameter, public :: RINGFOLD_LOR = 205
  integer, parameter, public :: RINGFOLD_LXOR = 206
  integer, parameter, public :: RINGFOLD_BAND = 207
  integer, parameter, public :: RINGFOLD_BOR = 208
  integer, parameter, public :: RINGFOLD_BXOR = 209
  integer, parameter, public :: RINGFOLD_MINLOC = 210
  integer, parameter, public :: RINGFOLD_MAXLOC = 211
  integer, parameter, public :: RINGFOLD_NO_OP = 0
  integer, parameter, public :: RINGFOLD_ORDERED = 300
  integer, parameter, public :: RINGFOLD_RELAY = 301
  integer, parameter, public :: RINGFOLD_EXACT = 302
  integer, parameter, public :: RINGFOLD_TOTAL_SUM = 400
  integer, parameter, public :: RINGFOLD_TOTAL_DOT = 401
  integer, parameter, public :: RINGFOLD_TOTAL_NORM2 = 402

  ! It starts as the sum of nothing.
  type, bind(c), public :: ringfold_accumulator
    integer(c_int64_t) :: words(RINGFOLD_ACCUMULATOR_WORDS) = 0
  end type

  public :: ringfold_allreduce
  interface ringfold_allreduce
    module procedure ringfold_allreduce_int32, ringfold_allreduce_int64
  end interface

  public :: ringfold_iallreduce
  interface ringfold_iallreduce
    module procedure ringfold_iallreduce_int32, ringfold_iallreduce_int64
  end interface

  public :: ringfold_allreduce_init
  interface ringfold_allreduce_init
    module procedure ringfold_allreduce_init_int32, ringfold_allreduce_init_int64
  end interface

  public :: ringfold_enqueue_allreduce
  interface ringfold_enqueue_allreduce
    module procedure ringfold_enqueue_allreduce_int32, ringfold_enqueue_allreduce_int64
  end interface

  public :: ringfold_reduce
  interface ringfold_reduce
    module procedure ringfold_reduce_int32, ringfold_reduce_int64
  end interface

  public :: ringfold_ireduce
  interface ringfold_ireduce
    module procedure ringfold_ireduce_int32, ringfold_ireduce_int64
  end interface

  public :: ringfold_reduce_init
  interface ringfold_reduce_init
    module procedure ringfold_reduce_init_int32, ringfold_reduce_init_int64
  end interface

  public :: ringfold_enqueue_reduce
  interface ringfold_enqueue_reduce
    module procedure ringfold_enqueue_reduce_int32, ringfold_enqueue_reduce_int64
  end interface

  public :: ringfold_scan
  interface ringfold_scan
    module procedure ringfold_scan_int32, ringfold_scan_int64
  end interface

  public :: ringfold_iscan
  interface ringfold_iscan
    module procedure ringfold_iscan_int32, ringfold_iscan_int64
  end interface

  public :: ringfold_scan_init
  interface ringfold_scan_init
    module procedure ringfold_scan_init_int32, ringfold_scan_init_int64
  end interface

  public :: ringfold_enqueue_scan
  interface ringfold_enqueue_scan
    module procedure ringfold_enqueue_scan_int32, ringfold_enqueue_scan_int64
  end interface

  public :: ringfold_exscan
  interface ringfold_exscan
    module procedure ringfold_exscan_int32, ringfold_exscan_int64
  end interface

  public :: ringfold_iexscan
  interface ringfold_iexscan
    module procedure ringfold_iexscan_int32, ringfold_iexscan_int64
  end interface

  public :: ringfold_exscan_init
  interface ringfold_exscan_init
    module procedure ringfold_exscan_init_int32, ringfold_exscan_init_int64
  end interface

  public :: ringfold_enqueue_exscan
  interface ringfold_enqueue_exscan
    module procedure ringfold_enqueue_exscan_int32, ringfold_enqueue_exscan_int64
  end interface

  public :: ringfold_reduce_scatter
  interface ringfold_reduce_scatter
    module procedure ringfold_reduce_scatter_int32, ringfold_reduce_scatter_int64
  end interface

  public :: ringfold_ireduce_scatter
  interface ringfold_ireduce_scatter
    module procedure ringfold_ireduce_scatter_int32, ringfold_ireduce_scatter_int64
  end interface

  public :: ringfold_reduce_scatter_init
  interface ringfold_reduce_scatter_init
    module procedure ringfold_reduce_scatter_init_int32, ringfold_reduce_scatter_init_int64
  end interface

  public :: ringfold_enqueue_reduce_scatter
  interface ringfold_enqueue_reduce_scatter
    module procedure ringfold_enqueue_reduce_scatter_int32, ringfold_enqueue_reduce_scatter_int64
  end interface

  public :: ringfold_reduce_scatterv
  interface ringfold_reduce_scatterv
    module procedure ringfold_reduce_scatterv_int32, ringfold_reduce_scatterv_int64
  end interface

  public :: ringfold_ireduce_scatterv
  interface ringfold_ireduce_scatterv
    module procedure ringfold_ireduce_scatterv_int32, ringfold_ireduce_scatterv_int64
  end interface

  public :: ringfold_reduce_scatterv_init
  interface ringfold_reduce_scatterv_init
    module procedure ringfold_reduce_scatterv_init_int32, ringfold_reduce_scatterv_init_int64
  end interface

  public :: ringfold_enqueue_reduce_scatterv
  interface ringfold_enqueue_reduce_scatterv
    module procedure ringfold_enqueue_reduce_scatterv_int32, ringfold_enqueue_reduce_scatterv_int64
  end interface

  public :: ringfold_bcast
  interface ringfold_bcast
    module procedure ringfold_bcast_int32, ringfold_bcast_int64
  end interface

  public :: ringfold_ibcast
  interface ringfold_ibcast
    module procedure ringfold_ibcast_int32, ringfold_ibcast_int64
  end interface

  public :: ringfold_bcast_init
  interface ringfold_bcast_init
    module procedure ringfold_bcast_init_int32, ringfold_bcast_init_int64
  end interface

  public :: ringfold_enqueue_bcast
  interface ringfold_enqueue_bcast
    module procedure ringfold_enqueue_bcast_int32, ringfold_enqueue_bcast_int64
  end interface

  public :: ringfold_allgather
  interface ringfold_allgather
    module procedure ringfold_allgather_int32, ringfold_allgather_int64
  end interface

  public :: ringfold_iallgather
  interface ringfold_iallgather
    module procedure ringfold_iallgather_int32, ringfold_iallgather_int64
  end interface

  public :: ringfold_allgather_init
  interface ringfold_allgather_init
    module procedure ringfold_allgather_init_int32, ringfold_allgather_init_int64
  end interface

  public :: ringfold_enqueue_allgather
  interface ringfold_enqueue_allgather
    module procedure ringfold_enqueue_allgather_int32, ringfold_enqueue_allgather_int64
  end interface

  public :: ringfold_allgatherv
  interface ringfold_allgatherv
    module procedure ringfold_allgatherv_int32, ringfold_allgatherv_int64
  end interface

  public :: ringfold_iallgatherv
  interface ringfold_iallgatherv
    module procedure ringfold_iallgatherv_int32, ringfold_iallgatherv_int64
  end interface

  public :: ringfold_allgatherv_init
  interface ringfold_allgatherv_init
    module procedure ringfold_allgatherv_init_int32, ringfold_allgatherv_init_int64
  end interface

  public :: ringfold_enqueue_allgatherv
  interface ringfold_enqueue_allgatherv
    module procedure ringfold_enqueue_allgatherv_int32, ringfold_enqueue_allgatherv_int64
  end interface

  public :: ringfold_gather
  interface ringfold_gather
    module procedure ringfold_gather_int32, ringfold_gather_int64
  end interface

  public :: ringfold_igather
  interface ringfold_igather
    module procedure ringfold_igather_int32, ringfold_igather_int64
  end interface

  public :: ringfold_gather_init
  interface ringfold_gather_init
    module procedure ringfold_gather_init_int32, ringfold_gather_init_int64
  end interface

  public :: ringfold_enqueue_gather
  interface ringfold_enqueue_gather
    module procedure ringfold_enqueue_gather_int32, ringfold_enqueue_gather_int64
  end interface

  public :: ringfold_gatherv
  interface ringfold_gatherv
    module procedure ringfold_gatherv_int32, ringfold_gatherv_int64
  end interface

  public :: ringfold_igatherv
  interface ringfold_igatherv
    module procedure ringfold_igatherv_int32, ringfold_igatherv_int64
  end interface

  public :: ringfold_gatherv_init
  interface ringfold_gatherv_init
    module procedure ringfold_gatherv_init_int32, ringfold_gatherv_init_int64
  end interface

  public :: ringfold_enqueue_gatherv
  interface ringfold_enqueue_gatherv
    module procedure ringfold_enqueue_gatherv_int32, ringfold_enqueue_gatherv_int64
  end interface

  public :: ringfold_scatter
  interface ringfold_scatter
    module procedure ringfold_scatter_int32, ringfold_scatter_int64
  end interface

  public :: ringfold_iscatter
  interface ringfold_iscatter
    module procedure ringfold_iscatter_int32, ringfold_iscatter_int64
  end interface

  public :: ringfold_scatter_init
  interface ringfold_scatter_init
    module procedure ringfold_scatter_init_int32, ringfold_scatter_init_int64
  end interface

  public :: ringfold_enqueue_scatter
  interface ringfold_enqueue_scatter
    module procedure ringfold_enqueue_scatter_int32, ringfold_enqueue_scatter_int64
  end interface

  public :: ringfold_scatterv
  interface ringfold_scatterv
    module procedure ringfold_scatterv_int32, ringfold_scatterv_int64
  end interface

  public :: ringfold_iscatterv
  interface ringfold_iscatterv
    module procedure ringfold_iscatterv_int32, ringfold_iscatterv_int64
  end interface

  public :: ringfold_scatterv_init
  interface ringfold_scatterv_init
    module procedure ringfold_scatterv_init_int32, ringfold_scatterv_init_int64
  end interface

  public :: ringfold_enqueue_scatterv
  interface ringfold_enqueue_scatterv
    module procedure ringfold_enqueue_scatterv_int32, ringfold_enqueue_scatterv_int64
  end interface

  public :: ringfold_alltoall
  interface ringfold_alltoall
    module procedure ringfold_alltoall_int32, ringfold_alltoall_int64
  end interface

  public :: ringfold_ialltoall
  interface ringfold_ialltoall
    module procedure ringfold_ialltoall_int32, ringfold_ialltoall_int64
  end interface

  public :: ringfold_alltoall_init
  interface ringfold_alltoall_init
    module procedure ringfold_alltoall_init_int32, ringfold_alltoall_init_int64
  end interface

  public :: ringfold_enqueue_alltoall
  interface ringfold_enqueue_alltoall
    module procedure ringfold_enqueue_alltoall_int32, ringfold_enqueue_alltoall_int64
  end interface

  public :: ringfold_alltoallv
  interface ringfold_alltoallv
    module procedure ringfold_alltoallv_int32, ringfold_alltoallv_int64
  end interface

  public :: ringfold_ialltoallv
  interface ringfold_ialltoallv
    module procedure ringfold_ialltoallv_int32, ringfold_ialltoallv_int64
  end interface

  public :: ringfold_alltoallv_init
  interface ringfold_alltoallv_init
    module procedure ringfold_alltoallv_init_int32, ringfold_alltoallv_init_int64
  end interface

  public :: ringfold_enqueue_alltoallv
  interface ringfold_enqueue_alltoallv
    module procedure ringfold_enqueue_alltoallv_int32, ringfold_enqueue_alltoallv_int64
  end interface

  public :: ringfold_barrier
  interface ringfold_barrier
    module procedure ringfold_barrier_int32
  end interface

  public :: ringfold_ibarrier
  interface ringfold_ibarrier
    module procedure ringfold_ibarrier_int32
  end interface

  public :: ringfold_barrier_init
  interface ringfold_barrier_init
    module procedure ringfold_barrier_init_int32
  end interface

  public :: ringfold_enqueue_barrier
  interface ringfold_enqueue_barrier
    module procedure ringfold_enqueue_barrier_int32
  end interface

  public :: ringfold_accumulator_init
  interface ringfold_accumulator_init
    module procedure ringfold_accumulator_init_int32
  end interface

  public :: ringfold_accumulator_add
  interface ringfold_accumulator_add
    module procedure ringfold_accumulator_add_int32
  end interface

  public :: ringfold_accumulator_add_product
  interface ringfold_accumulator_add_product
    module procedure ringfold_accumulator_add_product_int32
  end interface

  public :: ringfold_accumulator_add_array
  interface ringfold_accumulator_add_array
    module procedure ringfold_accumulator_add_array_int32, ringfold_accumulator_add_array_int64
  end interface

  public :: ringfold_accumulator_add_products
  interface ringfold_accumulator_add_products
    module procedure ringfold_accumulator_add_products_int32, &
          ringfold_accumulator_add_products_int64
  end interface

  public :: ringfold_accumulator_add_complex_products
  interface ringfold_accumulator_add_complex_products
    module procedure ringfold_accumulator_add_complex_products_int32, &
          ringfold_accumulator_add_complex_products_int64
  end interface

  public :: ringfold_accumulator_merge
  interface ringfold_accumulator_merge
    module procedure ringfold_accumulator_merge_int32
  end interface

  public :: ringfold_accumulator_allreduce
  interface ringfold_accumulator_allreduce
    module procedure ringfold_accumulator_allreduce_int32, ringfold_accumulator_allreduce_int64
  end interface

  public :: ringfold_accumulator_iallreduce
  interface ringfold_accumulator_iallreduce
    module procedure ringfold_accumulator_iallreduce_int32, ringfold_accumulator_iallreduce_int64
  end interface

  public :: ringfold_accumulator_round
  interface ringfold_accumulator_round
    module procedure ringfold_accumulator_round_int32
  end interface

  public :: ringfold_comm_rank
  interface ringfold_comm_rank
    module procedure ringfold_comm_rank_int32
  end interface

  public :: ringfold_comm_size
  interface ringfold_comm_size
    module procedure ringfold_comm_size_int32
  end interface

  public :: ringfold_comm_grid
  interface ringfold_comm_grid
    module procedure ringfold_comm_grid_int32
  end interface

  public :: ringfold_comm_rule
  interface ringfold_comm_rule
    module procedure ringfold_comm_rule_int32
  end interface

  public :: ringfold_comm_set_rule
  interface ringfold_comm_set_rule
    module procedure ringfold_comm_set_rule_int32
  end interface

  public :: ringfold_comm_set_stream
  interface ringfold_comm_set_stream
    module procedure ringfold_comm_set_stream_int32
  end interface

  public :: ringfold_comm_poll
  interface ringfold_comm_poll
    module procedure ringfold_comm_poll_int32
  end interface

  public :: ringfold_comm_abort
  interface ringfold_comm_abort
    module procedure ringfold_comm_abort_int32
  end interface

  public :: ringfold_comm_free
  interface ringfold_comm_free
    module procedure ringfold_comm_free_int32
  end interface

  public :: ringfold_comm_from_mpi
  interface ringfold_comm_from_mpi
    module procedure ringfold_comm_from_mpi_int32
  end interface

  public :: ringfold_comm_ifrom_mpi
  interface ringfold_comm_ifrom_mpi
    module procedure ringfold_comm_ifrom_mpi_int32
  end interface

  public :: ringfold_comm_from_mpi_with
  interface ringfold_comm_from_mpi_with
    module procedure ringfold_comm_from_mpi_with_int32
  end interface

  public :: ringfold_comm_ifrom_mpi_with
  interface ringfold_comm_ifrom_mpi_with
    module procedure ringfold_comm_ifrom_mpi_with_int32
  end interface

  public :: ringfold_comm_from_callbacks
  interface ringfold_comm_from_callbacks
    module procedure ringfold_comm_from_callbacks_int32
  end interface

  public :: ringfold_comm_ifrom_callbacks
  interface ringfold_comm_ifrom_callbacks
    module procedure ringfold_comm_ifrom_callbacks_int32
  end interface

  public :: ringfold_comm_from_callbacks_with
  interface ringfold_comm_from_callbacks_with
    module procedure ringfold_comm_from_callbacks_with_int32
  end interface

  public :: ringfold_comm_ifrom_callbacks_with
  interface ringfold_comm_ifrom_callbacks_with
    module procedure ringfold_comm_ifrom_callbacks_with_int32
  end interface

  public :: ringfold_comm_from_threads
  interface ringfold_comm_from_threads
    module procedure ringfold_comm_from_threads_int32
  end interface

  public :: ringfold_comm_from_threads_with
  interface ringfold_comm_from_threads_with
    module procedure ringfold_comm_from_threads_with_int32
  end interface

  public :: ringfold_comm_split
  interface ringfold_comm_split
    module procedure ringfold_comm_split_int32
  end interface

  public :: ringfold_comm_isplit
  interface ringfold_comm_isplit
    module procedure ringfold_comm_isplit_int32
  end interface

  public :: ringfold_comm_along
  interface ringfold_comm_along
    module procedure ringfold_comm_along_int32
  end interface

  public :: ringfold_comm_ialong
  interface ringfold_comm_ialong
    module procedure ringfold_comm_ialong_int32
  end interface

  public :: ringfold_comm_with_grid
  interface ringfold_comm_with_grid
    module procedure ringfold_comm_with_grid_int32
  end interface

  public :: ringfold_comm_iwith_grid
  interface ringfold_comm_iwith_grid
    module procedure ringfold_comm_iwith_grid_int32
  end interface

  public :: ringfold_exact_sum
  interface ringfold_exact_sum
    module procedure ringfold_exact_sum_int32, ringfold_exact_sum_int64
  end interface

  public :: ringfold_exact_dot
  interface ringfold_exact_dot
    module procedure ringfold_exact_dot_int32, ringfold_exact_dot_int64
  end interface

  public :: ringfold_exact_norm2
  interface ringfold_exact_norm2
    module procedure ringfold_exact_norm2_int32, ringfold_exact_norm2_int64
  end interface

  public :: ringfold_exact_totals
  interface ringfold_exact_totals
    module procedure ringfold_exact_totals_int32, ringfold_exact_totals_int64
  end interface

  public :: ringfold_iexact_sum
  interface ringfold_iexact_sum
    module procedure ringfold_iexact_sum_int32, ringfold_iexact_sum_int64
  end interface

  public :: ringfold_iexact_dot
  interface ringfold_iexact_dot
    module procedure ringfold_iexact_dot_int32, ringfold_iexact_dot_int64
  end interface

  public :: ringfold_iexact_norm2
  interface ringfold_iexact_norm2
    module procedure ringfold_iexact_norm2_int32, ringfold_iexact_norm2_int64
  end interface

  public :: ringfold_iexact_totals
  interface ringfold_iexact_totals
    module procedure ringfold_iexact_totals_int32, ringfold_iexact_totals_int64
  end interface

  public :: ringfold_enqueue_exact_sum
  interface ringfold_enqueue_exact_sum
    module procedure ringfold_enqueue_exact_sum_int32, ringfold_enqueue_exact_sum_int64
  end interface

  public :: ringfold_enqueue_exact_dot
  interface ringfold_enqueue_exact_dot
    module procedure ringfold_enqueue_exact_dot_int32, ringfold_enqueue_exact_dot_int64
  end interface

  public :: ringfold_enqueue_exact_norm2
  interface ringfold_enqueue_exact_norm2
    module procedure ringfold_enqueue_exact_norm2_int32, ringfold_enqueue_exact_norm2_int64
  end interface

  public :: ringfold_op_create
  interface ringfold_op_create
    module procedure ringfold_op_create_int32, ringfold_op_create_int64
  end interface

  public :: ringfold_op_free
  interface ringfold_op_free
    module procedure ringfold_op_free_int32
  end interface

  public :: ringfold_partition_blocked
  interface ringfold_partition_blocked
    module procedure ringfold_partition_blocked_int32, ringfold_partition_blocked_int64
  end interface

  public :: ringfold_partition_create
  interface ringfold_partition_create
    module procedure ringfold_partition_create_int32, ringfold_partition_create_int64
  end interface

  public :: ringfold_partition_part
  interface ringfold_partition_part
    module procedure ringfold_partition_part_int32
  end interface

  public :: ringfold_partition_index
  interface ringfold_partition_index
    module procedure ringfold_partition_index_int32, ringfold_partition_index_int64
  end interface

  public :: ringfold_partition_locate
  interface ringfold_partition_locate
    module procedure ringfold_partition_locate_int32, ringfold_partition_locate_int64
  end interface

  public :: ringfold_partition_free
  interface ringfold_partition_free
    module procedure ringfold_partition_free_int32
  end interface

  public :: ringfold_register
  interface ringfold_register
    module procedure ringfold_register_int32, ringfold_register_int64
  end interface

  public :: ringfold_deregister
  interface ringfold_deregister
    module procedure ringfold_deregister_int32
  end interface

  public :: ringfold_start
  interface ringfold_start
    module procedure ringfold_start_int32
  end interface

  public :: ringfold_test
  interface ringfold_test
    module procedure ringfold_test_int32
  end interface

  public :: ringfold_wait
  interface ringfold_wait
    module procedure ringfold_wait_int32
  end interface

  public :: ringfold_waitall
  interface ringfold_waitall
    module procedure ringfold_waitall_int32
  end interface

  public :: ringfold_request_free
  interface ringfold_request_free
    module procedure ringfold_request_free_int32
  end interface

  public :: ringfold_settings_create
  interface ringfold_settings_create
    module procedure ringfold_settings_create_int32
  end interface

  public :: ringfold_settings_set
  interface ringfold_settings_set
    module procedure ringfold_settings_set_int32
  end interface

  public :: ringfold_settings_free
  interface ringfold_settings_free
    module procedure ringfold_settings_free_int32
  end interface

  public :: ringfold_transfer_halo
  interface ringfold_transfer_halo
    module procedure ringfold_transfer_halo_int32, ringfold_transfer_halo_int64
  end interface

  public :: ringfold_transfer_scatter
  interface ringfold_transfer_scatter
    module procedure ringfold_transfer_scatter_int32, ringfold_transfer_scatter_int64
  end interface

  public :: ringfold_transfer_gather
  interface ringfold_transfer_gather
    module procedure ringfold_transfer_gather_int32, ringfold_transfer_gather_int64
  end interface

  public :: ringfold_transfer_counts
  interface ringfold_transfer_counts
    module procedure ringfold_transfer_counts_int32
  end interface

  public :: ringfold_transfer_run
  interface ringfold_transfer_run
    module procedure ringfold_transfer_run_int32
  end interface

  public :: ringfold_transfer_start
  interface ringfold_transfer_start
    module procedure ringfold_transfer_start_int32
  end interface

  public :: ringfold_enqueue_transfer_run
  interface ringfold_enqueue_transfer_run
    module procedure ringfold_enqueue_transfer_run_int32
  end interface

  public :: ringfold_transfer_free
  interface ringfold_transfer_free
    module procedure ringfold_transfer_free_int32
  end interface

contains

  subroutine ringfold_allreduce_int32(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_allreduce_int64(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_iallreduce_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iallreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_iallreduce_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iallreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_allreduce_init_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_allreduce_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_allreduce_init_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_allreduce_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_allreduce_int32(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_allreduce_int64(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_reduce_int32(comm, send, recv, count, type, op, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root) bind(c, &
          name='ringfold_reduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root), ierror)
  end subroutine

  subroutine ringfold_reduce_int64(comm, send, recv, count, type, op, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root) bind(c, &
          name='ringfold_reduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root), ierror)
  end subroutine

  subroutine ringfold_ireduce_int32(comm, send, recv, count, type, op, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, request) bind(c, &
          name='ringfold_ireduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, request), ierror)
  end subroutine

  subroutine ringfold_ireduce_int64(comm, send, recv, count, type, op, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, request) bind(c, &
          name='ringfold_ireduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, request), ierror)
  end subroutine

  subroutine ringfold_reduce_init_int32(comm, send, recv, count, type, op, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, request) bind(c, &
          name='ringfold_reduce_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, request), ierror)
  end subroutine

  subroutine ringfold_reduce_init_int64(comm, send, recv, count, type, op, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, request) bind(c, &
          name='ringfold_reduce_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, request), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_int32(comm, send, recv, count, type, op, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, stream) bind(c, &
          name='ringfold_enqueue_reduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_int64(comm, send, recv, count, type, op, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, root, stream) bind(c, &
          name='ringfold_enqueue_reduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          root, stream), ierror)
  end subroutine

  subroutine ringfold_scan_int32(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, name='ringfold_scan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_scan_int64(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, name='ringfold_scan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_iscan_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_iscan_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_scan_init_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_scan_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_scan_init_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_scan_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_scan_int32(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_scan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_scan_int64(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_scan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_exscan_int32(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_exscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_exscan_int64(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_exscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_iexscan_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iexscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexscan_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_iexscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_exscan_init_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_exscan_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_exscan_init_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_exscan_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_exscan_int32(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_exscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_exscan_int64(comm, send, recv, count, type, op, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_exscan')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_reduce_scatter_int32(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_reduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_reduce_scatter_int64(comm, send, recv, count, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op) bind(c, &
          name='ringfold_reduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_ireduce_scatter_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_ireduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_ireduce_scatter_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_ireduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_reduce_scatter_init_int32(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_reduce_scatter_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_reduce_scatter_init_int64(comm, send, recv, count, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, request) bind(c, &
          name='ringfold_reduce_scatter_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_scatter_int32(comm, send, recv, count, type, op, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_reduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_scatter_int64(comm, send, recv, count, type, op, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, op, stream) bind(c, &
          name='ringfold_enqueue_reduce_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_reduce_scatterv_int32(comm, send, recv, counts, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op) bind(c, &
          name='ringfold_reduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_reduce_scatterv_int64(comm, send, recv, counts, type, op, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op) bind(c, &
          name='ringfold_reduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op), &
          ierror)
  end subroutine

  subroutine ringfold_ireduce_scatterv_int32(comm, send, recv, counts, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, request) bind(c, &
          name='ringfold_ireduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_ireduce_scatterv_int64(comm, send, recv, counts, type, op, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, request) bind(c, &
          name='ringfold_ireduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_reduce_scatterv_init_int32(comm, send, recv, counts, type, op, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, request) bind(c, &
          name='ringfold_reduce_scatterv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_reduce_scatterv_init_int64(comm, send, recv, counts, type, op, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, request) bind(c, &
          name='ringfold_reduce_scatterv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_scatterv_int32(comm, send, recv, counts, type, op, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, stream) bind(c, &
          name='ringfold_enqueue_reduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_reduce_scatterv_int64(comm, send, recv, counts, type, op, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(c_int), value :: type
    integer(c_int), value :: op
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, type, op, stream) bind(c, &
          name='ringfold_enqueue_reduce_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_int), value :: type
        integer(c_int), value :: op
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), type, op, &
          stream), ierror)
  end subroutine

  subroutine ringfold_bcast_int32(comm, buffer, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: buffer
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root) bind(c, name='ringfold_bcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_bcast_int64(comm, buffer, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: buffer
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root) bind(c, name='ringfold_bcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_ibcast_int32(comm, buffer, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, request) bind(c, &
          name='ringfold_ibcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, request), &
          ierror)
  end subroutine

  subroutine ringfold_ibcast_int64(comm, buffer, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, request) bind(c, &
          name='ringfold_ibcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, request), &
          ierror)
  end subroutine

  subroutine ringfold_bcast_init_int32(comm, buffer, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, request) bind(c, &
          name='ringfold_bcast_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, request), &
          ierror)
  end subroutine

  subroutine ringfold_bcast_init_int64(comm, buffer, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, request) bind(c, &
          name='ringfold_bcast_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, request), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_bcast_int32(comm, buffer, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_bcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, stream), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_bcast_int64(comm, buffer, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_bcast')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(count, c_size_t), type, root, stream), &
          ierror)
  end subroutine

  subroutine ringfold_allgather_int32(comm, send, recv, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type) bind(c, &
          name='ringfold_allgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_allgather_int64(comm, send, recv, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type) bind(c, &
          name='ringfold_allgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_iallgather_int32(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_iallgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iallgather_int64(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_iallgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_allgather_init_int32(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_allgather_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_allgather_init_int64(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_allgather_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_allgather_int32(comm, send, recv, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, stream) bind(c, &
          name='ringfold_enqueue_allgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_allgather_int64(comm, send, recv, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, stream) bind(c, &
          name='ringfold_enqueue_allgather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          stream), ierror)
  end subroutine

  subroutine ringfold_allgatherv_int32(comm, send, recv, counts, offsets, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type) bind(c, &
          name='ringfold_allgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_allgatherv_int64(comm, send, recv, counts, offsets, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type) bind(c, &
          name='ringfold_allgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_iallgatherv_int32(comm, send, recv, counts, offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, request) bind(c, &
          name='ringfold_iallgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, request), ierror)
  end subroutine

  subroutine ringfold_iallgatherv_int64(comm, send, recv, counts, offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, request) bind(c, &
          name='ringfold_iallgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, request), ierror)
  end subroutine

  subroutine ringfold_allgatherv_init_int32(comm, send, recv, counts, offsets, type, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, request) bind(c, &
          name='ringfold_allgatherv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, request), ierror)
  end subroutine

  subroutine ringfold_allgatherv_init_int64(comm, send, recv, counts, offsets, type, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, request) bind(c, &
          name='ringfold_allgatherv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, request), ierror)
  end subroutine

  subroutine ringfold_enqueue_allgatherv_int32(comm, send, recv, counts, offsets, type, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, stream) bind(c, &
          name='ringfold_enqueue_allgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_allgatherv_int64(comm, send, recv, counts, offsets, type, stream, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, counts, offsets, type, stream) bind(c, &
          name='ringfold_enqueue_allgatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(counts, c_size_t), int(offsets, &
          c_size_t), type, stream), ierror)
  end subroutine

  subroutine ringfold_gather_int32(comm, send, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root) bind(c, &
          name='ringfold_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root), &
          ierror)
  end subroutine

  subroutine ringfold_gather_int64(comm, send, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root) bind(c, &
          name='ringfold_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root), &
          ierror)
  end subroutine

  subroutine ringfold_igather_int32(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_igather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_igather_int64(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_igather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_gather_init_int32(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_gather_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_gather_init_int64(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_gather_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_gather_int32(comm, send, recv, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_gather_int64(comm, send, recv, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          stream), ierror)
  end subroutine

  subroutine ringfold_gatherv_int32(comm, send, count, recv, counts, offsets, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int32), intent(in) :: count
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root) bind(c, &
          name='ringfold_gatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_gatherv_int64(comm, send, count, recv, counts, offsets, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int64), intent(in) :: count
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root) bind(c, &
          name='ringfold_gatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_igatherv_int32(comm, send, count, recv, counts, offsets, type, root, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          request) bind(c, name='ringfold_igatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_igatherv_int64(comm, send, count, recv, counts, offsets, type, root, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          request) bind(c, name='ringfold_igatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_gatherv_init_int32(comm, send, count, recv, counts, offsets, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          request) bind(c, name='ringfold_gatherv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_gatherv_init_int64(comm, send, count, recv, counts, offsets, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          request) bind(c, name='ringfold_gatherv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_enqueue_gatherv_int32(comm, send, count, recv, counts, offsets, type, root, &
          stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          stream) bind(c, name='ringfold_enqueue_gatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_gatherv_int64(comm, send, count, recv, counts, offsets, type, root, &
          stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), intent(in) :: count
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, count, recv, counts, offsets, type, root, &
          stream) bind(c, name='ringfold_enqueue_gatherv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), value :: count
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(count, c_size_t), address(recv), int(counts, &
          c_size_t), int(offsets, c_size_t), type, root, stream), ierror)
  end subroutine

  subroutine ringfold_scatter_int32(comm, send, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root) bind(c, &
          name='ringfold_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root), &
          ierror)
  end subroutine

  subroutine ringfold_scatter_int64(comm, send, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root) bind(c, &
          name='ringfold_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root), &
          ierror)
  end subroutine

  subroutine ringfold_iscatter_int32(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_iscatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_iscatter_int64(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_iscatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_scatter_init_int32(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_scatter_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_scatter_init_int64(comm, send, recv, count, type, root, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, request) bind(c, &
          name='ringfold_scatter_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_scatter_int32(comm, send, recv, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_scatter_int64(comm, send, recv, count, type, root, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, root, stream) bind(c, &
          name='ringfold_enqueue_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, root, &
          stream), ierror)
  end subroutine

  subroutine ringfold_scatterv_int32(comm, send, counts, offsets, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root) bind(c, &
          name='ringfold_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_scatterv_int64(comm, send, counts, offsets, recv, count, type, root, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root) bind(c, &
          name='ringfold_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root), ierror)
  end subroutine

  subroutine ringfold_iscatterv_int32(comm, send, counts, offsets, recv, count, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          request) bind(c, name='ringfold_iscatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_iscatterv_int64(comm, send, counts, offsets, recv, count, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          request) bind(c, name='ringfold_iscatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_scatterv_init_int32(comm, send, counts, offsets, recv, count, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          request) bind(c, name='ringfold_scatterv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_scatterv_init_int64(comm, send, counts, offsets, recv, count, type, root, &
          request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          request) bind(c, name='ringfold_scatterv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, request), ierror)
  end subroutine

  subroutine ringfold_enqueue_scatterv_int32(comm, send, counts, offsets, recv, count, type, root, &
          stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          stream) bind(c, name='ringfold_enqueue_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_scatterv_int64(comm, send, counts, offsets, recv, count, type, root, &
          stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer(c_int), value :: root
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, counts, offsets, recv, count, type, root, &
          stream) bind(c, name='ringfold_enqueue_scatterv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        integer(c_int), value :: root
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(counts, c_size_t), int(offsets, c_size_t), &
          address(recv), int(count, c_size_t), type, root, stream), ierror)
  end subroutine

  subroutine ringfold_alltoall_int32(comm, send, recv, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type) bind(c, name='ringfold_alltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_alltoall_int64(comm, send, recv, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type) bind(c, name='ringfold_alltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_ialltoall_int32(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_ialltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_ialltoall_int64(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_ialltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_alltoall_init_int32(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_alltoall_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_alltoall_init_int64(comm, send, recv, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, request) bind(c, &
          name='ringfold_alltoall_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_alltoall_int32(comm, send, recv, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, stream) bind(c, &
          name='ringfold_enqueue_alltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_alltoall_int64(comm, send, recv, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, recv, count, type, stream) bind(c, &
          name='ringfold_enqueue_alltoall')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), address(recv), int(count, c_size_t), type, &
          stream), ierror)
  end subroutine

  subroutine ringfold_alltoallv_int32(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int32), dimension(:), intent(in) :: send_counts
    integer(int32), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, contiguous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type) bind(c, name='ringfold_alltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_alltoallv_int64(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: send
    integer(int64), dimension(:), intent(in) :: send_counts
    integer(int64), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, contiguous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type) bind(c, name='ringfold_alltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_ialltoallv_int32(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: send_counts
    integer(int32), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, request) bind(c, name='ringfold_ialltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, request), &
          ierror)
  end subroutine

  subroutine ringfold_ialltoallv_int64(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: send_counts
    integer(int64), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, request) bind(c, name='ringfold_ialltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, request), &
          ierror)
  end subroutine

  subroutine ringfold_alltoallv_init_int32(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: send_counts
    integer(int32), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, request) bind(c, name='ringfold_alltoallv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, request), &
          ierror)
  end subroutine

  subroutine ringfold_alltoallv_init_int64(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: send_counts
    integer(int64), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, request) bind(c, name='ringfold_alltoallv_init')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, request), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_alltoallv_int32(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int32), dimension(:), intent(in) :: send_counts
    integer(int32), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int32), dimension(:), intent(in) :: counts
    integer(int32), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, stream) bind(c, name='ringfold_enqueue_alltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_alltoallv_int64(comm, send, send_counts, send_offsets, recv, counts, &
          offsets, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: send
    integer(int64), dimension(:), intent(in) :: send_counts
    integer(int64), dimension(:), intent(in) :: send_offsets
    type(*), dimension(..), target, asynchronous :: recv
    integer(int64), dimension(:), intent(in) :: counts
    integer(int64), dimension(:), intent(in) :: offsets
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, send, send_counts, send_offsets, recv, counts, offsets, &
          type, stream) bind(c, name='ringfold_enqueue_alltoallv')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: send
        integer(c_size_t), dimension(*), intent(in) :: send_counts
        integer(c_size_t), dimension(*), intent(in) :: send_offsets
        type(c_ptr), value :: recv
        integer(c_size_t), dimension(*), intent(in) :: counts
        integer(c_size_t), dimension(*), intent(in) :: offsets
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(send), int(send_counts, c_size_t), int(send_offsets, &
          c_size_t), address(recv), int(counts, c_size_t), int(offsets, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_barrier_int32(comm, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm) bind(c, name='ringfold_barrier')
        import
        type(c_ptr), value :: comm
      end function
    end interface
    call finish(in_c(comm%handle), ierror)
  end subroutine

  subroutine ringfold_ibarrier_int32(comm, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, request) bind(c, name='ringfold_ibarrier')
        import
        type(c_ptr), value :: comm
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, request), ierror)
  end subroutine

  subroutine ringfold_barrier_init_int32(comm, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, request) bind(c, name='ringfold_barrier_init')
        import
        type(c_ptr), value :: comm
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, request), ierror)
  end subroutine

  subroutine ringfold_enqueue_barrier_int32(comm, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, stream) bind(c, name='ringfold_enqueue_barrier')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, stream), ierror)
  end subroutine

  subroutine ringfold_accumulator_init_int32(sum, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum) bind(c, name='ringfold_accumulator_init')
        import
        type(ringfold_accumulator), intent(inout) :: sum
      end function
    end interface
    call finish(in_c(sum), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_int32(sum, term, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    real(c_double), value :: term
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, term) bind(c, name='ringfold_accumulator_add')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        real(c_double), value :: term
      end function
    end interface
    call finish(in_c(sum, term), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_product_int32(sum, x, y, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    real(c_double), value :: x
    real(c_double), value :: y
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, x, y) bind(c, name='ringfold_accumulator_add_product')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        real(c_double), value :: x
        real(c_double), value :: y
      end function
    end interface
    call finish(in_c(sum, x, y), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_array_int32(sum, x, count, type, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    type(*), dimension(..), target, contiguous :: x
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, x, count, type) bind(c, &
          name='ringfold_accumulator_add_array')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        type(c_ptr), value :: x
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(sum, address(x), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_array_int64(sum, x, count, type, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    type(*), dimension(..), target, contiguous :: x
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, x, count, type) bind(c, &
          name='ringfold_accumulator_add_array')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        type(c_ptr), value :: x
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(sum, address(x), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_products_int32(sum, x, y, count, type, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, x, y, count, type) bind(c, &
          name='ringfold_accumulator_add_products')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(sum, address(x), address(y), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_products_int64(sum, x, y, count, type, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, x, y, count, type) bind(c, &
          name='ringfold_accumulator_add_products')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(sum, address(x), address(y), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_complex_products_int32(real, imaginary, x, y, count, type, &
          ierror)
    type(ringfold_accumulator), intent(inout) :: real
    type(ringfold_accumulator), intent(inout) :: imaginary
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(real, imaginary, x, y, count, type) bind(c, &
          name='ringfold_accumulator_add_complex_products')
        import
        type(ringfold_accumulator), intent(inout) :: real
        type(ringfold_accumulator), intent(inout) :: imaginary
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(real, imaginary, address(x), address(y), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_add_complex_products_int64(real, imaginary, x, y, count, type, &
          ierror)
    type(ringfold_accumulator), intent(inout) :: real
    type(ringfold_accumulator), intent(inout) :: imaginary
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(real, imaginary, x, y, count, type) bind(c, &
          name='ringfold_accumulator_add_complex_products')
        import
        type(ringfold_accumulator), intent(inout) :: real
        type(ringfold_accumulator), intent(inout) :: imaginary
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(real, imaginary, address(x), address(y), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_accumulator_merge_int32(sum, other, ierror)
    type(ringfold_accumulator), intent(inout) :: sum
    type(ringfold_accumulator), intent(in) :: other
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, other) bind(c, name='ringfold_accumulator_merge')
        import
        type(ringfold_accumulator), intent(inout) :: sum
        type(ringfold_accumulator), intent(in) :: other
      end function
    end interface
    call finish(in_c(sum, other), ierror)
  end subroutine

  subroutine ringfold_accumulator_allreduce_int32(comm, sums, count, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_accumulator), dimension(..), target, contiguous :: sums
    integer(int32), intent(in) :: count
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, sums, count) bind(c, &
          name='ringfold_accumulator_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: sums
        integer(c_size_t), value :: count
      end function
    end interface
    call finish(in_c(comm%handle, address(sums), int(count, c_size_t)), ierror)
  end subroutine

  subroutine ringfold_accumulator_allreduce_int64(comm, sums, count, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_accumulator), dimension(..), target, contiguous :: sums
    integer(int64), intent(in) :: count
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, sums, count) bind(c, &
          name='ringfold_accumulator_allreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: sums
        integer(c_size_t), value :: count
      end function
    end interface
    call finish(in_c(comm%handle, address(sums), int(count, c_size_t)), ierror)
  end subroutine

  subroutine ringfold_accumulator_iallreduce_int32(comm, sums, count, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_accumulator), dimension(..), target, asynchronous :: sums
    integer(int32), intent(in) :: count
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, sums, count, request) bind(c, &
          name='ringfold_accumulator_iallreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: sums
        integer(c_size_t), value :: count
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(sums), int(count, c_size_t), request), ierror)
  end subroutine

  subroutine ringfold_accumulator_iallreduce_int64(comm, sums, count, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_accumulator), dimension(..), target, asynchronous :: sums
    integer(int64), intent(in) :: count
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, sums, count, request) bind(c, &
          name='ringfold_accumulator_iallreduce')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: sums
        integer(c_size_t), value :: count
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(sums), int(count, c_size_t), request), ierror)
  end subroutine

  subroutine ringfold_accumulator_round_int32(sum, result, type, ierror)
    type(ringfold_accumulator), intent(in) :: sum
    type(*), dimension(..), target, contiguous :: result
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(sum, result, type) bind(c, name='ringfold_accumulator_round')
        import
        type(ringfold_accumulator), intent(in) :: sum
        type(c_ptr), value :: result
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(sum, address(result), type), ierror)
  end subroutine

  subroutine ringfold_comm_rank_int32(comm, rank, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), intent(out) :: rank
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, rank) bind(c, name='ringfold_comm_rank')
        import
        type(c_ptr), value :: comm
        integer(c_int), intent(out) :: rank
      end function
    end interface
    call finish(in_c(comm%handle, rank), ierror)
  end subroutine

  subroutine ringfold_comm_size_int32(comm, size, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), intent(out) :: size
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, size) bind(c, name='ringfold_comm_size')
        import
        type(c_ptr), value :: comm
        integer(c_int), intent(out) :: size
      end function
    end interface
    call finish(in_c(comm%handle, size), ierror)
  end subroutine

  subroutine ringfold_comm_grid_int32(comm, capacity, extents, dimensions, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: capacity
    integer(c_int), dimension(*), intent(out) :: extents
    integer(c_int), intent(out) :: dimensions
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, capacity, extents, dimensions) bind(c, &
          name='ringfold_comm_grid')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: capacity
        integer(c_int), dimension(*), intent(out) :: extents
        integer(c_int), intent(out) :: dimensions
      end function
    end interface
    call finish(in_c(comm%handle, capacity, extents, dimensions), ierror)
  end subroutine

  subroutine ringfold_comm_rule_int32(comm, rule, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), intent(out) :: rule
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, rule) bind(c, name='ringfold_comm_rule')
        import
        type(c_ptr), value :: comm
        integer(c_int), intent(out) :: rule
      end function
    end interface
    call finish(in_c(comm%handle, rule), ierror)
  end subroutine

  subroutine ringfold_comm_set_rule_int32(comm, rule, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: rule
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, rule) bind(c, name='ringfold_comm_set_rule')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: rule
      end function
    end interface
    call finish(in_c(comm%handle, rule), ierror)
  end subroutine

  subroutine ringfold_comm_set_stream_int32(comm, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, stream) bind(c, name='ringfold_comm_set_stream')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, stream), ierror)
  end subroutine

  subroutine ringfold_comm_poll_int32(comm, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm) bind(c, name='ringfold_comm_poll')
        import
        type(c_ptr), value :: comm
      end function
    end interface
    call finish(in_c(comm%handle), ierror)
  end subroutine

  subroutine ringfold_comm_abort_int32(comm, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm) bind(c, name='ringfold_comm_abort')
        import
        type(c_ptr), value :: comm
      end function
    end interface
    call finish(in_c(comm%handle), ierror)
  end subroutine

  subroutine ringfold_comm_free_int32(comm, ierror)
    type(ringfold_comm), intent(inout) :: comm
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm) bind(c, name='ringfold_comm_free')
        import
        type(ringfold_comm), intent(inout) :: comm
      end function
    end interface
    call finish(in_c(comm), ierror)
  end subroutine

  subroutine ringfold_comm_from_mpi_int32(handle, created, ierror)
    type(*), target, intent(in) :: handle
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(handle, created) bind(c, name='ringfold_comm_from_mpi_fortran')
        import
        integer(c_int), value :: handle
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(mpi_value(handle), created), ierror)
  end subroutine

  subroutine ringfold_comm_ifrom_mpi_int32(handle, created, request, ierror)
    type(*), target, intent(in) :: handle
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(handle, created, request) bind(c, &
          name='ringfold_comm_ifrom_mpi_fortran')
        import
        integer(c_int), value :: handle
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(mpi_value(handle), created, request), ierror)
  end subroutine

  subroutine ringfold_comm_from_mpi_with_int32(handle, settings, created, ierror)
    type(*), target, intent(in) :: handle
    type(ringfold_settings), intent(in) :: settings
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(handle, settings, created) bind(c, &
          name='ringfold_comm_from_mpi_with_fortran')
        import
        integer(c_int), value :: handle
        type(c_ptr), value :: settings
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(mpi_value(handle), settings%handle, created), ierror)
  end subroutine

  subroutine ringfold_comm_ifrom_mpi_with_int32(handle, settings, created, request, ierror)
    type(*), target, intent(in) :: handle
    type(ringfold_settings), intent(in) :: settings
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(handle, settings, created, request) bind(c, &
          name='ringfold_comm_ifrom_mpi_with_fortran')
        import
        integer(c_int), value :: handle
        type(c_ptr), value :: settings
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(mpi_value(handle), settings%handle, created, request), ierror)
  end subroutine

  subroutine ringfold_comm_from_callbacks_int32(callbacks, rank, size, created, ierror)
    type(ringfold_callbacks), intent(in) :: callbacks
    integer(c_int), value :: rank
    integer(c_int), value :: size
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(callbacks, rank, size, created) bind(c, &
          name='ringfold_comm_from_callbacks')
        import
        type(ringfold_callbacks), intent(in) :: callbacks
        integer(c_int), value :: rank
        integer(c_int), value :: size
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(callbacks, rank, size, created), ierror)
  end subroutine

  subroutine ringfold_comm_ifrom_callbacks_int32(callbacks, rank, size, created, request, ierror)
    type(ringfold_callbacks), intent(in) :: callbacks
    integer(c_int), value :: rank
    integer(c_int), value :: size
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(callbacks, rank, size, created, request) bind(c, &
          name='ringfold_comm_ifrom_callbacks')
        import
        type(ringfold_callbacks), intent(in) :: callbacks
        integer(c_int), value :: rank
        integer(c_int), value :: size
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(callbacks, rank, size, created, request), ierror)
  end subroutine

  subroutine ringfold_comm_from_callbacks_with_int32(callbacks, rank, size, node, settings, &
          created, ierror)
    type(ringfold_callbacks), intent(in) :: callbacks
    integer(c_int), value :: rank
    integer(c_int), value :: size
    integer(c_int), value :: node
    type(ringfold_settings), intent(in) :: settings
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(callbacks, rank, size, node, settings, created) bind(c, &
          name='ringfold_comm_from_callbacks_with')
        import
        type(ringfold_callbacks), intent(in) :: callbacks
        integer(c_int), value :: rank
        integer(c_int), value :: size
        integer(c_int), value :: node
        type(c_ptr), value :: settings
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(callbacks, rank, size, node, settings%handle, created), ierror)
  end subroutine

  subroutine ringfold_comm_ifrom_callbacks_with_int32(callbacks, rank, size, node, settings, &
          created, request, ierror)
    type(ringfold_callbacks), intent(in) :: callbacks
    integer(c_int), value :: rank
    integer(c_int), value :: size
    integer(c_int), value :: node
    type(ringfold_settings), intent(in) :: settings
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(callbacks, rank, size, node, settings, created, request) bind(c, &
          name='ringfold_comm_ifrom_callbacks_with')
        import
        type(ringfold_callbacks), intent(in) :: callbacks
        integer(c_int), value :: rank
        integer(c_int), value :: size
        integer(c_int), value :: node
        type(c_ptr), value :: settings
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(callbacks, rank, size, node, settings%handle, created, request), ierror)
  end subroutine

  subroutine ringfold_comm_from_threads_int32(size, comms, ierror)
    integer(c_int), value :: size
    type(ringfold_comm), dimension(*), intent(inout) :: comms
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(size, comms) bind(c, name='ringfold_comm_from_threads')
        import
        integer(c_int), value :: size
        type(ringfold_comm), dimension(*), intent(inout) :: comms
      end function
    end interface
    call finish(in_c(size, comms), ierror)
  end subroutine

  subroutine ringfold_comm_from_threads_with_int32(size, settings, comms, ierror)
    integer(c_int), value :: size
    type(ringfold_settings), intent(in) :: settings
    type(ringfold_comm), dimension(*), intent(inout) :: comms
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(size, settings, comms) bind(c, &
          name='ringfold_comm_from_threads_with')
        import
        integer(c_int), value :: size
        type(c_ptr), value :: settings
        type(ringfold_comm), dimension(*), intent(inout) :: comms
      end function
    end interface
    call finish(in_c(size, settings%handle, comms), ierror)
  end subroutine

  subroutine ringfold_comm_split_int32(comm, color, key, created, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: color
    integer(c_int), value :: key
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, color, key, created) bind(c, name='ringfold_comm_split')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: color
        integer(c_int), value :: key
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(comm%handle, color, key, created), ierror)
  end subroutine

  subroutine ringfold_comm_isplit_int32(comm, color, key, created, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: color
    integer(c_int), value :: key
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, color, key, created, request) bind(c, &
          name='ringfold_comm_isplit')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: color
        integer(c_int), value :: key
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, color, key, created, request), ierror)
  end subroutine

  subroutine ringfold_comm_along_int32(comm, count, axes, created, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: count
    integer(c_int), dimension(*), intent(in) :: axes
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, count, axes, created) bind(c, name='ringfold_comm_along')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: count
        integer(c_int), dimension(*), intent(in) :: axes
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(comm%handle, count, axes, created), ierror)
  end subroutine

  subroutine ringfold_comm_ialong_int32(comm, count, axes, created, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: count
    integer(c_int), dimension(*), intent(in) :: axes
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, count, axes, created, request) bind(c, &
          name='ringfold_comm_ialong')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: count
        integer(c_int), dimension(*), intent(in) :: axes
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, count, axes, created, request), ierror)
  end subroutine

  subroutine ringfold_comm_with_grid_int32(comm, count, extents, created, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: count
    integer(c_int), dimension(*), intent(in) :: extents
    type(ringfold_comm), intent(inout) :: created
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, count, extents, created) bind(c, &
          name='ringfold_comm_with_grid')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: count
        integer(c_int), dimension(*), intent(in) :: extents
        type(ringfold_comm), intent(inout) :: created
      end function
    end interface
    call finish(in_c(comm%handle, count, extents, created), ierror)
  end subroutine

  subroutine ringfold_comm_iwith_grid_int32(comm, count, extents, created, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: count
    integer(c_int), dimension(*), intent(in) :: extents
    type(ringfold_comm), target, asynchronous :: created
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, count, extents, created, request) bind(c, &
          name='ringfold_comm_iwith_grid')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: count
        integer(c_int), dimension(*), intent(in) :: extents
        type(ringfold_comm), target, asynchronous :: created
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, count, extents, created, request), ierror)
  end subroutine

  subroutine ringfold_exact_sum_int32(comm, x, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type) bind(c, name='ringfold_exact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_exact_sum_int64(comm, x, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type) bind(c, name='ringfold_exact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_exact_dot_int32(comm, x, y, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    type(*), dimension(..), target, contiguous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type) bind(c, &
          name='ringfold_exact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type), ierror)
  end subroutine

  subroutine ringfold_exact_dot_int64(comm, x, y, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    type(*), dimension(..), target, contiguous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type) bind(c, &
          name='ringfold_exact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type), ierror)
  end subroutine

  subroutine ringfold_exact_norm2_int32(comm, x, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type) bind(c, &
          name='ringfold_exact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_exact_norm2_int64(comm, x, result, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type) bind(c, &
          name='ringfold_exact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type), ierror)
  end subroutine

  subroutine ringfold_exact_totals_int32(comm, totals, terms, results, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: totals
    type(ringfold_terms), dimension(*), intent(in) :: terms
    type(*), dimension(..), target, contiguous :: results
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, totals, terms, results, count, type) bind(c, &
          name='ringfold_exact_totals')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: totals
        type(ringfold_terms), dimension(*), intent(in) :: terms
        type(c_ptr), value :: results
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, totals, terms, address(results), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_exact_totals_int64(comm, totals, terms, results, count, type, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: totals
    type(ringfold_terms), dimension(*), intent(in) :: terms
    type(*), dimension(..), target, contiguous :: results
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, totals, terms, results, count, type) bind(c, &
          name='ringfold_exact_totals')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: totals
        type(ringfold_terms), dimension(*), intent(in) :: terms
        type(c_ptr), value :: results
        integer(c_size_t), value :: count
        integer(c_int), value :: type
      end function
    end interface
    call finish(in_c(comm%handle, totals, terms, address(results), int(count, c_size_t), type), &
          ierror)
  end subroutine

  subroutine ringfold_iexact_sum_int32(comm, x, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, request) bind(c, &
          name='ringfold_iexact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexact_sum_int64(comm, x, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, request) bind(c, &
          name='ringfold_iexact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexact_dot_int32(comm, x, y, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type, request) bind(c, &
          name='ringfold_iexact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type, request), ierror)
  end subroutine

  subroutine ringfold_iexact_dot_int64(comm, x, y, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, contiguous :: y
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type, request) bind(c, &
          name='ringfold_iexact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type, request), ierror)
  end subroutine

  subroutine ringfold_iexact_norm2_int32(comm, x, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, request) bind(c, &
          name='ringfold_iexact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexact_norm2_int64(comm, x, result, count, type, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, contiguous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, request) bind(c, &
          name='ringfold_iexact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexact_totals_int32(comm, totals, terms, results, count, type, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: totals
    type(ringfold_terms), dimension(*), intent(in) :: terms
    type(*), dimension(..), target, asynchronous :: results
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, totals, terms, results, count, type, request) bind(c, &
          name='ringfold_iexact_totals')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: totals
        type(ringfold_terms), dimension(*), intent(in) :: terms
        type(c_ptr), value :: results
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, totals, terms, address(results), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_iexact_totals_int64(comm, totals, terms, results, count, type, request, &
          ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: totals
    type(ringfold_terms), dimension(*), intent(in) :: terms
    type(*), dimension(..), target, asynchronous :: results
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, totals, terms, results, count, type, request) bind(c, &
          name='ringfold_iexact_totals')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: totals
        type(ringfold_terms), dimension(*), intent(in) :: terms
        type(c_ptr), value :: results
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, totals, terms, address(results), int(count, c_size_t), type, &
          request), ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_sum_int32(comm, x, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_sum_int64(comm, x, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_sum')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_dot_int32(comm, x, y, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: y
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_dot_int64(comm, x, y, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: y
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, y, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_dot')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: y
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(y), address(result), int(count, c_size_t), &
          type, stream), ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_norm2_int32(comm, x, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_enqueue_exact_norm2_int64(comm, x, result, count, type, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: x
    type(*), dimension(..), target, asynchronous :: result
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, x, result, count, type, stream) bind(c, &
          name='ringfold_enqueue_exact_norm2')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: x
        type(c_ptr), value :: result
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, address(x), address(result), int(count, c_size_t), type, stream), &
          ierror)
  end subroutine

  subroutine ringfold_op_create_int32(combine, context, bytes, op, ierror)
    type(c_funptr), value :: combine
    type(c_ptr), value :: context
    integer(int32), intent(in) :: bytes
    integer(c_int), intent(inout) :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(combine, context, bytes, op) bind(c, name='ringfold_op_create')
        import
        type(c_funptr), value :: combine
        type(c_ptr), value :: context
        integer(c_size_t), value :: bytes
        integer(c_int), intent(inout) :: op
      end function
    end interface
    call finish(in_c(combine, context, int(bytes, c_size_t), op), ierror)
  end subroutine

  subroutine ringfold_op_create_int64(combine, context, bytes, op, ierror)
    type(c_funptr), value :: combine
    type(c_ptr), value :: context
    integer(int64), intent(in) :: bytes
    integer(c_int), intent(inout) :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(combine, context, bytes, op) bind(c, name='ringfold_op_create')
        import
        type(c_funptr), value :: combine
        type(c_ptr), value :: context
        integer(c_size_t), value :: bytes
        integer(c_int), intent(inout) :: op
      end function
    end interface
    call finish(in_c(combine, context, int(bytes, c_size_t), op), ierror)
  end subroutine

  subroutine ringfold_op_free_int32(op, ierror)
    integer(c_int), intent(inout) :: op
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(op) bind(c, name='ringfold_op_free')
        import
        integer(c_int), intent(inout) :: op
      end function
    end interface
    call finish(in_c(op), ierror)
  end subroutine

  subroutine ringfold_partition_blocked_int32(comm, dimensions, extents, partition, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: dimensions
    integer(int32), dimension(:), intent(in) :: extents
    type(ringfold_partition), intent(inout) :: partition
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, dimensions, extents, partition) bind(c, &
          name='ringfold_partition_blocked')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: dimensions
        integer(c_size_t), dimension(*), intent(in) :: extents
        type(ringfold_partition), intent(inout) :: partition
      end function
    end interface
    call finish(in_c(comm%handle, dimensions, int(extents, c_size_t), partition), ierror)
  end subroutine

  subroutine ringfold_partition_blocked_int64(comm, dimensions, extents, partition, ierror)
    type(ringfold_comm), intent(in) :: comm
    integer(c_int), value :: dimensions
    integer(int64), dimension(:), intent(in) :: extents
    type(ringfold_partition), intent(inout) :: partition
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, dimensions, extents, partition) bind(c, &
          name='ringfold_partition_blocked')
        import
        type(c_ptr), value :: comm
        integer(c_int), value :: dimensions
        integer(c_size_t), dimension(*), intent(in) :: extents
        type(ringfold_partition), intent(inout) :: partition
      end function
    end interface
    call finish(in_c(comm%handle, dimensions, int(extents, c_size_t), partition), ierror)
  end subroutine

  subroutine ringfold_partition_create_int32(grid_dimensions, grid, dimensions, extents, axes, &
          blocks, partition, ierror)
    integer(c_int), value :: grid_dimensions
    integer(c_int), dimension(*), intent(in) :: grid
    integer(c_int), value :: dimensions
    integer(int32), dimension(:), intent(in) :: extents
    integer(c_int), dimension(*), intent(in) :: axes
    integer(int32), dimension(:), intent(in) :: blocks
    type(ringfold_partition), intent(inout) :: partition
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(grid_dimensions, grid, dimensions, extents, axes, blocks, &
          partition) bind(c, name='ringfold_partition_create')
        import
        integer(c_int), value :: grid_dimensions
        integer(c_int), dimension(*), intent(in) :: grid
        integer(c_int), value :: dimensions
        integer(c_size_t), dimension(*), intent(in) :: extents
        integer(c_int), dimension(*), intent(in) :: axes
        integer(c_size_t), dimension(*), intent(in) :: blocks
        type(ringfold_partition), intent(inout) :: partition
      end function
    end interface
    call finish(in_c(grid_dimensions, grid, dimensions, int(extents, c_size_t), axes, int(blocks, &
          c_size_t), partition), ierror)
  end subroutine

  subroutine ringfold_partition_create_int64(grid_dimensions, grid, dimensions, extents, axes, &
          blocks, partition, ierror)
    integer(c_int), value :: grid_dimensions
    integer(c_int), dimension(*), intent(in) :: grid
    integer(c_int), value :: dimensions
    integer(int64), dimension(:), intent(in) :: extents
    integer(c_int), dimension(*), intent(in) :: axes
    integer(int64), dimension(:), intent(in) :: blocks
    type(ringfold_partition), intent(inout) :: partition
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(grid_dimensions, grid, dimensions, extents, axes, blocks, &
          partition) bind(c, name='ringfold_partition_create')
        import
        integer(c_int), value :: grid_dimensions
        integer(c_int), dimension(*), intent(in) :: grid
        integer(c_int), value :: dimensions
        integer(c_size_t), dimension(*), intent(in) :: extents
        integer(c_int), dimension(*), intent(in) :: axes
        integer(c_size_t), dimension(*), intent(in) :: blocks
        type(ringfold_partition), intent(inout) :: partition
      end function
    end interface
    call finish(in_c(grid_dimensions, grid, dimensions, int(extents, c_size_t), axes, int(blocks, &
          c_size_t), partition), ierror)
  end subroutine

  subroutine ringfold_partition_part_int32(partition, rank, extents, ierror)
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: rank
    integer(c_size_t), dimension(*), intent(out) :: extents
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition, rank, extents) bind(c, &
          name='ringfold_partition_part')
        import
        type(c_ptr), value :: partition
        integer(c_int), value :: rank
        integer(c_size_t), dimension(*), intent(out) :: extents
      end function
    end interface
    call finish(in_c(partition%handle, rank, extents), ierror)
  end subroutine

  subroutine ringfold_partition_index_int32(partition, rank, offset, index, ierror)
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: rank
    integer(int32), intent(in) :: offset
    integer(c_size_t), dimension(*), intent(out) :: index
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition, rank, offset, index) bind(c, &
          name='ringfold_partition_index')
        import
        type(c_ptr), value :: partition
        integer(c_int), value :: rank
        integer(c_size_t), value :: offset
        integer(c_size_t), dimension(*), intent(out) :: index
      end function
    end interface
    call finish(in_c(partition%handle, rank, int(offset, c_size_t), index), ierror)
  end subroutine

  subroutine ringfold_partition_index_int64(partition, rank, offset, index, ierror)
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: rank
    integer(int64), intent(in) :: offset
    integer(c_size_t), dimension(*), intent(out) :: index
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition, rank, offset, index) bind(c, &
          name='ringfold_partition_index')
        import
        type(c_ptr), value :: partition
        integer(c_int), value :: rank
        integer(c_size_t), value :: offset
        integer(c_size_t), dimension(*), intent(out) :: index
      end function
    end interface
    call finish(in_c(partition%handle, rank, int(offset, c_size_t), index), ierror)
  end subroutine

  subroutine ringfold_partition_locate_int32(partition, index, rank, offset, ierror)
    type(ringfold_partition), intent(in) :: partition
    integer(int32), dimension(:), intent(in) :: index
    integer(c_int), intent(out) :: rank
    integer(c_size_t), intent(out) :: offset
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition, index, rank, offset) bind(c, &
          name='ringfold_partition_locate')
        import
        type(c_ptr), value :: partition
        integer(c_size_t), dimension(*), intent(in) :: index
        integer(c_int), intent(out) :: rank
        integer(c_size_t), intent(out) :: offset
      end function
    end interface
    call finish(in_c(partition%handle, int(index, c_size_t), rank, offset), ierror)
  end subroutine

  subroutine ringfold_partition_locate_int64(partition, index, rank, offset, ierror)
    type(ringfold_partition), intent(in) :: partition
    integer(int64), dimension(:), intent(in) :: index
    integer(c_int), intent(out) :: rank
    integer(c_size_t), intent(out) :: offset
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition, index, rank, offset) bind(c, &
          name='ringfold_partition_locate')
        import
        type(c_ptr), value :: partition
        integer(c_size_t), dimension(*), intent(in) :: index
        integer(c_int), intent(out) :: rank
        integer(c_size_t), intent(out) :: offset
      end function
    end interface
    call finish(in_c(partition%handle, int(index, c_size_t), rank, offset), ierror)
  end subroutine

  subroutine ringfold_partition_free_int32(partition, ierror)
    type(ringfold_partition), intent(inout) :: partition
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(partition) bind(c, name='ringfold_partition_free')
        import
        type(ringfold_partition), intent(inout) :: partition
      end function
    end interface
    call finish(in_c(partition), ierror)
  end subroutine

  subroutine ringfold_register_int32(comm, buffer, bytes, registration, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int32), intent(in) :: bytes
    type(ringfold_registration), intent(inout) :: registration
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, bytes, registration) bind(c, &
          name='ringfold_register')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: bytes
        type(ringfold_registration), intent(inout) :: registration
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(bytes, c_size_t), registration), ierror)
  end subroutine

  subroutine ringfold_register_int64(comm, buffer, bytes, registration, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(*), dimension(..), target, asynchronous :: buffer
    integer(int64), intent(in) :: bytes
    type(ringfold_registration), intent(inout) :: registration
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, buffer, bytes, registration) bind(c, &
          name='ringfold_register')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: buffer
        integer(c_size_t), value :: bytes
        type(ringfold_registration), intent(inout) :: registration
      end function
    end interface
    call finish(in_c(comm%handle, address(buffer), int(bytes, c_size_t), registration), ierror)
  end subroutine

  subroutine ringfold_deregister_int32(comm, registration, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_registration), intent(inout) :: registration
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, registration) bind(c, name='ringfold_deregister')
        import
        type(c_ptr), value :: comm
        type(ringfold_registration), intent(inout) :: registration
      end function
    end interface
    call finish(in_c(comm%handle, registration), ierror)
  end subroutine

  subroutine ringfold_start_int32(comm, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, request) bind(c, name='ringfold_start')
        import
        type(c_ptr), value :: comm
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, request), ierror)
  end subroutine

  subroutine ringfold_test_int32(request, done, ierror)
    type(ringfold_request), intent(inout) :: request
    integer(c_int), intent(out) :: done
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(request, done) bind(c, name='ringfold_test')
        import
        type(ringfold_request), intent(inout) :: request
        integer(c_int), intent(out) :: done
      end function
    end interface
    call finish(in_c(request, done), ierror)
  end subroutine

  subroutine ringfold_wait_int32(request, ierror)
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(request) bind(c, name='ringfold_wait')
        import
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(request), ierror)
  end subroutine

  subroutine ringfold_waitall_int32(count, requests, ierror)
    integer(c_int), value :: count
    type(ringfold_request), dimension(*), intent(inout) :: requests
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(count, requests) bind(c, name='ringfold_waitall')
        import
        integer(c_int), value :: count
        type(ringfold_request), dimension(*), intent(inout) :: requests
      end function
    end interface
    call finish(in_c(count, requests), ierror)
  end subroutine

  subroutine ringfold_request_free_int32(request, ierror)
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(request) bind(c, name='ringfold_request_free')
        import
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(request), ierror)
  end subroutine

  subroutine ringfold_settings_create_int32(settings, ierror)
    type(ringfold_settings), intent(inout) :: settings
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(settings) bind(c, name='ringfold_settings_create')
        import
        type(ringfold_settings), intent(inout) :: settings
      end function
    end interface
    call finish(in_c(settings), ierror)
  end subroutine

  subroutine ringfold_settings_set_int32(settings, name, value, ierror)
    type(ringfold_settings), intent(in) :: settings
    character(*), intent(in) :: name
    character(*), intent(in) :: value
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(settings, name, value) bind(c, name='ringfold_settings_set')
        import
        type(c_ptr), value :: settings
        character(kind=c_char), dimension(*), intent(in) :: name
        character(kind=c_char), dimension(*), intent(in) :: value
      end function
    end interface
    call finish(in_c(settings%handle, trim(name) // c_null_char, trim(value) // c_null_char), &
          ierror)
  end subroutine

  subroutine ringfold_settings_free_int32(settings, ierror)
    type(ringfold_settings), intent(inout) :: settings
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(settings) bind(c, name='ringfold_settings_free')
        import
        type(ringfold_settings), intent(inout) :: settings
      end function
    end interface
    call finish(in_c(settings), ierror)
  end subroutine

  subroutine ringfold_transfer_halo_int32(comm, partition, widths, periodic, corners, count, type, &
          transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), dimension(*), intent(in) :: widths
    integer(c_int), dimension(*), intent(in) :: periodic
    integer(c_int), value :: corners
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, widths, periodic, corners, count, type, &
          transfer) bind(c, name='ringfold_transfer_halo')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), dimension(*), intent(in) :: widths
        integer(c_int), dimension(*), intent(in) :: periodic
        integer(c_int), value :: corners
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, widths, periodic, corners, int(count, &
          c_size_t), type, transfer), ierror)
  end subroutine

  subroutine ringfold_transfer_halo_int64(comm, partition, widths, periodic, corners, count, type, &
          transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), dimension(*), intent(in) :: widths
    integer(c_int), dimension(*), intent(in) :: periodic
    integer(c_int), value :: corners
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, widths, periodic, corners, count, type, &
          transfer) bind(c, name='ringfold_transfer_halo')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), dimension(*), intent(in) :: widths
        integer(c_int), dimension(*), intent(in) :: periodic
        integer(c_int), value :: corners
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, widths, periodic, corners, int(count, &
          c_size_t), type, transfer), ierror)
  end subroutine

  subroutine ringfold_transfer_scatter_int32(comm, partition, root, count, type, transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: root
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, root, count, type, transfer) bind(c, &
          name='ringfold_transfer_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), value :: root
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, root, int(count, c_size_t), type, transfer), &
          ierror)
  end subroutine

  subroutine ringfold_transfer_scatter_int64(comm, partition, root, count, type, transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: root
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, root, count, type, transfer) bind(c, &
          name='ringfold_transfer_scatter')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), value :: root
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, root, int(count, c_size_t), type, transfer), &
          ierror)
  end subroutine

  subroutine ringfold_transfer_gather_int32(comm, partition, root, count, type, transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: root
    integer(int32), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, root, count, type, transfer) bind(c, &
          name='ringfold_transfer_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), value :: root
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, root, int(count, c_size_t), type, transfer), &
          ierror)
  end subroutine

  subroutine ringfold_transfer_gather_int64(comm, partition, root, count, type, transfer, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_partition), intent(in) :: partition
    integer(c_int), value :: root
    integer(int64), intent(in) :: count
    integer(c_int), value :: type
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, partition, root, count, type, transfer) bind(c, &
          name='ringfold_transfer_gather')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: partition
        integer(c_int), value :: root
        integer(c_size_t), value :: count
        integer(c_int), value :: type
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(comm%handle, partition%handle, root, int(count, c_size_t), type, transfer), &
          ierror)
  end subroutine

  subroutine ringfold_transfer_counts_int32(transfer, send_count, recv_count, ierror)
    type(ringfold_transfer), intent(in) :: transfer
    integer(c_size_t), intent(out) :: send_count
    integer(c_size_t), intent(out) :: recv_count
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(transfer, send_count, recv_count) bind(c, &
          name='ringfold_transfer_counts')
        import
        type(c_ptr), value :: transfer
        integer(c_size_t), intent(out) :: send_count
        integer(c_size_t), intent(out) :: recv_count
      end function
    end interface
    call finish(in_c(transfer%handle, send_count, recv_count), ierror)
  end subroutine

  subroutine ringfold_transfer_run_int32(comm, transfer, send, recv, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_transfer), intent(in) :: transfer
    type(*), dimension(..), target, contiguous :: send
    type(*), dimension(..), target, contiguous :: recv
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, transfer, send, recv) bind(c, &
          name='ringfold_transfer_run')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: transfer
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
      end function
    end interface
    call finish(in_c(comm%handle, transfer%handle, address(send), address(recv)), ierror)
  end subroutine

  subroutine ringfold_transfer_start_int32(comm, transfer, send, recv, request, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_transfer), intent(in) :: transfer
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    type(ringfold_request), intent(inout) :: request
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, transfer, send, recv, request) bind(c, &
          name='ringfold_transfer_start')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: transfer
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        type(ringfold_request), intent(inout) :: request
      end function
    end interface
    call finish(in_c(comm%handle, transfer%handle, address(send), address(recv), request), ierror)
  end subroutine

  subroutine ringfold_enqueue_transfer_run_int32(comm, transfer, send, recv, stream, ierror)
    type(ringfold_comm), intent(in) :: comm
    type(ringfold_transfer), intent(in) :: transfer
    type(*), dimension(..), target, asynchronous :: send
    type(*), dimension(..), target, asynchronous :: recv
    type(c_ptr), value :: stream
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(comm, transfer, send, recv, stream) bind(c, &
          name='ringfold_enqueue_transfer_run')
        import
        type(c_ptr), value :: comm
        type(c_ptr), value :: transfer
        type(c_ptr), value :: send
        type(c_ptr), value :: recv
        type(c_ptr), value :: stream
      end function
    end interface
    call finish(in_c(comm%handle, transfer%handle, address(send), address(recv), stream), ierror)
  end subroutine

  subroutine ringfold_transfer_free_int32(transfer, ierror)
    type(ringfold_transfer), intent(inout) :: transfer
    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c(transfer) bind(c, name='ringfold_transfer_free')
        import
        type(ringfold_transfer), intent(inout) :: transfer
      end function
    end interface
    call finish(in_c(transfer), ierror)
  end subroutine

  type(ringfold_terms) function ringfold_sum_terms(x)
    type(*), dimension(..), target, intent(in) :: x
    ringfold_sum_terms = ringfold_terms(RINGFOLD_TOTAL_SUM, address(x))
  end function

  type(ringfold_terms) function ringfold_dot_terms(x, y)
    type(*), dimension(..), target, intent(in) :: x, y
    ringfold_dot_terms = ringfold_terms(RINGFOLD_TOTAL_DOT, address(x), address(y))
  end function

  type(ringfold_terms) function ringfold_norm2_terms(x)
    type(*), dimension(..), target, intent(in) :: x
    ringfold_norm2_terms = ringfold_terms(RINGFOLD_TOTAL_NORM2, address(x))
  end function

  function ringfold_last_error() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: text(:)
    interface
      type(c_ptr) function last_error() bind(c, name='ringfold_last_error')
        import
      end function
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface
    call c_f_pointer(last_error(), text, [strlen(last_error())])
    allocate (character(size(text)) :: message)
    if (size(text) > 0) message = transfer(text, message)
  end function

  subroutine finish(status, ierror)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: ierror
    if (present(ierror)) then
      ierror = status
    else if (status /= RINGFOLD_SUCCESS) then
      write (error_unit, '(2a)') 'ringfold: ', ringfold_last_error()
      error stop 1
    end if
  end subroutine

  ! Null for an array with gaps, which the library then refuses if it needs the buffer.
  type(c_ptr) function address(buffer)
    type(*), dimension(..), target :: buffer
    address = c_null_ptr
    if (size(buffer, kind=int64) == 0 .or. .not. is_contiguous(buffer)) return
    address = c_loc(buffer)
    if (c_associated(address, c_loc(RINGFOLD_IN_PLACE))) address = transfer(-1_c_intptr_t, address)
  end function

  ! An MPI_Comm of mpi_f08 holds just the integer of the older bindings, so no MPI module is needed.
  integer(c_int) function mpi_value(handle)
    type(*), target, intent(in) :: handle
    integer(c_int), pointer :: number
    call c_f_pointer(c_loc(handle), number)
    mpi_value = number
  end function
end module
