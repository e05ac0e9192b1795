//! The C binding, which C++, Python and the Fortran of the MPICH family reach as well.
//!
//! Handles arrive as whole words, whatever their width in the ABI.

use std::ffi::{c_int, c_void};

use super::undefined;
use crate::all_reduce::AllReduce;
use crate::communicators;
use crate::given::Given;
use crate::process::Process;

/// Calls the function that the export `$name` hides.
macro_rules! pass_on {
    ($name:ident($($argument:ident: $parameter:ty),*)) => {
        match next!($name($($parameter),*) -> c_int) {
            Some(next) => next($($argument),*),
            None => undefined(stringify!($name)),
        }
    };
}

type In = *const u8;
type Out = *mut u8;
type Handle = usize;
type Any = *mut c_void;

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Init(argc: Any, argv: Any) -> c_int {
    // SAFETY: the program's own call, unchanged.
    Process::after_init(unsafe { pass_on!(MPI_Init(argc: Any, argv: Any)) })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Init_thread(argc: Any, argv: Any, want: c_int, got: Any) -> c_int {
    // SAFETY: the program's own call, unchanged.
    let code = unsafe { pass_on!(MPI_Init_thread(argc: Any, argv: Any, want: c_int, got: Any)) };
    Process::after_init(code)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Comm_free(comm: Any) -> c_int {
    // SAFETY: the program's own call, unchanged.
    let free = || unsafe { pass_on!(MPI_Comm_free(comm: Any)) };
    // SAFETY: `comm` is null or points to a handle.
    match Process::get().and_then(|process| unsafe { process.mpi.abi().read_handle(comm) }) {
        Some(handle) => communicators::while_freeing(libmpi::Comm(handle), free),
        None => free(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Allreduce(
    input: In,
    output: Out,
    count: c_int,
    datatype: Handle,
    op: Handle,
    comm: Handle,
) -> c_int {
    // SAFETY: the program's own call, served or unchanged.
    unsafe {
        all_reduce(input, output, count.into(), datatype, op, comm).unwrap_or_else(|| {
            pass_on!(MPI_Allreduce(
                input: In, output: Out, count: c_int, datatype: Handle, op: Handle, comm: Handle
            ))
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn MPI_Allreduce_c(
    input: In,
    output: Out,
    count: i64,
    datatype: Handle,
    op: Handle,
    comm: Handle,
) -> c_int {
    // SAFETY: the program's own call, served or unchanged.
    unsafe {
        if let Some(code) = all_reduce(input, output, count, datatype, op, comm) {
            return code;
        }
        let next = next!(MPI_Allreduce_c(In, Out, i64, Handle, Handle, Handle) -> c_int);
        match (next, c_int::try_from(count)) {
            (Some(next), _) => next(input, output, count, datatype, op, comm),
            // A program that probes for this function finds it here even under MPI 3.
            (None, Ok(count)) => pass_on!(MPI_Allreduce(
                input: In, output: Out, count: c_int, datatype: Handle, op: Handle, comm: Handle
            )),
            (None, Err(_)) => undefined("MPI_Allreduce_c"),
        }
    }
}

/// # Safety
/// As for `MPI_Allreduce_c`.
#[inline]
unsafe fn all_reduce(
    input: In,
    output: Out,
    count: i64,
    datatype: Handle,
    op: Handle,
    comm: Handle,
) -> Option<c_int> {
    let process = Process::get()?;
    let abi = process.mpi.abi();
    let (datatype, op) = (Given::c(abi, datatype), Given::c(abi, op));
    let call = AllReduce { input, output, count, datatype, op };
    // SAFETY: the caller's promise.
    unsafe { call.serve(process, Given::c(abi, comm)) }
}
