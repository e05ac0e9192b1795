//! The table of MPI's C functions.

use std::ffi::{c_char, c_int, c_void};

use crate::{Comm, Datatype, Error, Op, Request, Result, symbol};

/// Calls a function of the table and turns its code into a `Result`.
macro_rules! call {
    ($mpi:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $mpi.check(concat!("MPI_", stringify!($function)), ($mpi.raw.$function)($($argument),*))
    };
}

pub(crate) type Group = usize;
pub(crate) type Errhandler = usize;

/// An `MPI_Status`, whose layout differs among the ABIs.
pub(crate) type Status = c_void;

/// Arguments: the object, the key, the key's state, the old value, the new value, whether to copy.
pub(crate) type CopyAttribute =
    extern "C" fn(usize, c_int, usize, usize, *mut usize, &mut c_int) -> c_int;
/// Arguments: the object, the key, the value, the key's state.
pub(crate) type DeleteAttribute = unsafe extern "C" fn(usize, c_int, usize, usize) -> c_int;
pub(crate) type CreateKey =
    unsafe extern "C-unwind" fn(CopyAttribute, DeleteAttribute, *mut c_int, usize) -> c_int;

type Int = c_int;
type In = *const u8;
type Out = *mut u8;

macro_rules! function {
    (($($parameter:ty),*)) => { function!(($($parameter),*) -> c_int) };
    // An error handler written in C++ may throw.
    (($($parameter:ty),*) -> $result:ty) => {
        unsafe extern "C-unwind" fn($($parameter),*) -> $result
    };
}

macro_rules! table {
    (
        required { $($name:ident $parameters:tt;)* }
        optional { $($extra:ident $extra_parameters:tt -> $result:ty;)* }
        extensions { $($extension:ident $extension_parameters:tt;)* }
    ) => {
        #[allow(non_snake_case)]
        pub(crate) struct Table {
            $(pub $name: function!($parameters),)*
            $(pub $extra: Option<function!($extra_parameters -> $result)>,)*
            $(pub $extension: Option<function!($extension_parameters)>,)*
        }

        impl Table {
            pub fn bind(scope: &symbol::Scope) -> Result<Self> {
                // SAFETY: each name is bound to the prototype that the MPI standard gives it.
                unsafe {
                    Ok(Self {
                        $($name: required(scope, concat!("PMPI_", stringify!($name)))?,)*
                        $($extra: scope
                            .find(concat!("PMPI_", stringify!($extra)))
                            .map(|found| found.function()),)*
                        $($extension: scope
                            .find(concat!("PMPIX_", stringify!($extension)))
                            .map(|found| found.function()),)*
                    })
                }
            }
        }
    };
}

table! {
    required {
        Abort(Comm, Int);
        Allgather(In, Int, Datatype, Out, Int, Datatype, Comm);
        Allreduce(In, Out, Int, Datatype, Op, Comm);
        Barrier(Comm);
        Cancel(*mut Request);
        Cart_get(Comm, Int, *mut Int, *mut Int, *mut Int);
        Cart_shift(Comm, Int, Int, *mut Int, *mut Int);
        Cartdim_get(Comm, *mut Int);
        Comm_call_errhandler(Comm, Int);
        Comm_create_group(Comm, Group, Int, *mut Comm);
        Comm_create_keyval(CopyAttribute, DeleteAttribute, *mut Int, usize);
        Comm_free(*mut Comm);
        Comm_free_keyval(*mut Int);
        Comm_get_attr(Comm, Int, *mut *const Int, *mut Int);
        Comm_get_errhandler(Comm, *mut Errhandler);
        Comm_group(Comm, *mut Group);
        Comm_idup(Comm, *mut Comm, *mut Request);
        Comm_rank(Comm, *mut Int);
        Comm_remote_group(Comm, *mut Group);
        Comm_remote_size(Comm, *mut Int);
        Comm_set_attr(Comm, Int, usize);
        Comm_set_errhandler(Comm, Errhandler);
        Comm_size(Comm, *mut Int);
        Comm_split(Comm, Int, Int, *mut Comm);
        Comm_test_inter(Comm, *mut Int);
        Dist_graph_neighbors(Comm, Int, *mut Int, *mut Int, Int, *mut Int, *mut Int);
        Dist_graph_neighbors_count(Comm, *mut Int, *mut Int, *mut Int);
        Errhandler_free(*mut Errhandler);
        Error_string(Int, *mut c_char, *mut Int);
        Finalize();
        Finalized(*mut Int);
        Graph_neighbors(Comm, Int, Int, *mut Int);
        Graph_neighbors_count(Comm, Int, *mut Int);
        Group_free(*mut Group);
        Group_incl(Group, Int, *const Int, *mut Group);
        Group_size(Group, *mut Int);
        Group_translate_ranks(Group, Int, *const Int, Group, *mut Int);
        Ibarrier(Comm, *mut Request);
        Info_free(*mut usize);
        Info_get(usize, *const c_char, Int, *mut u8, *mut Int);
        Init(*mut Int, *mut c_void);
        Initialized(*mut Int);
        Intercomm_create(Comm, Int, Comm, Int, Int, *mut Comm);
        Irecv(Out, Int, Datatype, Int, Int, Comm, *mut Request);
        Isend(In, Int, Datatype, Int, Int, Comm, *mut Request);
        Op_free(*mut Op);
        Pack(In, Int, Datatype, Out, Int, *mut Int, Comm);
        Query_thread(*mut Int);
        Recv_init(Out, Int, Datatype, Int, Int, Comm, *mut Request);
        Reduce_local(In, Out, Int, Datatype, Op);
        Request_free(*mut Request);
        Send_init(In, Int, Datatype, Int, Int, Comm, *mut Request);
        Start(*mut Request);
        Test(*mut Request, *mut Int, *mut Status);
        Testall(Int, *mut u8, *mut Int, *mut Status);
        Topo_test(Comm, *mut Int);
        Type_create_keyval(CopyAttribute, DeleteAttribute, *mut Int, usize);
        Type_free(*mut Datatype);
        Type_free_keyval(*mut Int);
        Type_get_contents(Datatype, Int, Int, Int, *mut Int, *mut isize, *mut Datatype);
        Type_get_envelope(Datatype, *mut Int, *mut Int, *mut Int, *mut Int);
        Type_get_extent(Datatype, *mut isize, *mut isize);
        Type_get_true_extent(Datatype, *mut isize, *mut isize);
        Type_set_attr(Datatype, Int, usize);
        Type_size_x(Datatype, *mut i64);
        Wait(*mut Request, *mut Status);
    }
    optional {
        Comm_f2c(Int) -> Comm;
        Session_get_info(usize, *mut usize) -> Int;
        Type_get_contents_c(
            Datatype, i64, i64, i64, i64, *mut Int, *mut isize, *mut i64, *mut Datatype
        ) -> Int;
        Type_get_envelope_c(Datatype, *mut i64, *mut i64, *mut i64, *mut i64, *mut Int) -> Int;
    }
    extensions {
        Comm_is_revoked(Comm, *mut Int);
    }
}

/// Narrows a count, rank or tag to the `int` that MPI takes.
#[inline]
pub(crate) fn int(what: &'static str, value: usize) -> Result<c_int> {
    #[cold]
    #[inline(never)]
    fn too_large(what: &'static str, value: usize) -> Error {
        Error::TooLarge { what, value }
    }
    c_int::try_from(value).map_err(|_| too_large(what, value))
}

/// # Safety
/// As for [`symbol::Definition::function`].
unsafe fn required<F: Copy>(scope: &symbol::Scope, name: &'static str) -> Result<F> {
    let found = scope.find(name).ok_or(Error::MissingSymbol(name))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { found.function() })
}
