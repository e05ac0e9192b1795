//! The Fortran bindings: `mpif.h` and `use mpi` under each compiler's spelling, and `use mpi_f08`.
//!
//! Open MPI's call the `PMPI_` names, so its collectives are served here. Those of the MPICH
//! family come back through the C names, so they go straight on. Every argument is an address;
//! an `mpi_f08` handle is a struct of one integer, and its `ierror` may be absent.

use std::ffi::c_int;
use std::sync::OnceLock;

use libmpi::{Abi, Mpi};

use super::undefined;
use crate::all_reduce::AllReduce;
use crate::given::Given;
use crate::process::Process;

type Integer = *mut c_int;

/// Exports a subroutine under each of its spellings. `$body` gives the code for `ierror`, and may
/// call `$pass_on` to get that of the hidden subroutine.
macro_rules! subroutine {
    ([$($name:ident)*] $parameters:tt |$pass_on:ident| $body:expr) => {
        $(subroutine!($name $parameters |$pass_on| $body);)*
    };
    ($name:ident ($($argument:ident: $parameter:ty),*) |$pass_on:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $parameter,)* ierror: Integer) {
            // SAFETY: the program's own call, served or unchanged.
            unsafe {
                let $pass_on = || match next!($name($($parameter,)* Integer)) {
                    Some(next) => {
                        let mut code = 0;
                        next($($argument,)* &mut code);
                        code
                    }
                    None => undefined(stringify!($name)),
                };
                let code = $body;
                if let Some(ierror) = ierror.as_mut() {
                    *ierror = code;
                }
            }
        }
    };
}

subroutine! {
    [mpi_init_ mpi_init__ MPI_INIT mpi_init_f08_] ()
    |pass_on| Process::after_init(pass_on())
}

subroutine! {
    [mpi_init_thread mpi_init_thread_ mpi_init_thread__ MPI_INIT_THREAD mpi_init_thread_f08_]
    (want: Integer, got: Integer)
    |pass_on| Process::after_init(pass_on())
}

subroutine! {
    [mpi_allreduce mpi_allreduce_ mpi_allreduce__ MPI_ALLREDUCE mpi_allreduce_f08_]
    (input: *mut u8, output: *mut u8, count: Integer, datatype: Integer, op: Integer, comm: Integer)
    |pass_on| open_mpi().and_then(|(process, sentinels)| {
        let (input, output) = (sentinels.to_c(input), sentinels.to_c(output));
        let (datatype, op) = (Given::fortran(*datatype), Given::fortran(*op));
        let call = AllReduce { input, output, count: (*count).into(), datatype, op };
        call.serve(process, Given::fortran(*comm))
    }).unwrap_or_else(pass_on)
}

/// Big-number libraries export an unrelated `mpi_init`, whose one argument must reach them as it
/// is. So this spelling passes the program's own `ierror` on, and never reads it.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn mpi_init(ierror: Integer) {
    // SAFETY: the program's own call, unchanged.
    match unsafe { next!(mpi_init(Integer)).map(|next| next(ierror)) } {
        Some(()) => Process::after_init(0),
        None => undefined("mpi_init"),
    };
}

/// The addresses of the common blocks that stand for two of C's special pointers.
struct Sentinels {
    in_place: Option<usize>,
    bottom: Option<usize>,
}

impl Sentinels {
    fn of(mpi: &Mpi) -> Self {
        let block = |name: &str| {
            let spellings =
                [format!("{name}_"), format!("{name}__"), name.into(), name.to_uppercase()];
            spellings.iter().find_map(|spelling| mpi.variable(spelling))
        };
        Self { in_place: block("mpi_fortran_in_place"), bottom: block("mpi_fortran_bottom") }
    }

    #[inline]
    fn to_c(&self, buffer: *mut u8) -> *mut u8 {
        match Some(buffer.addr()) {
            address if address == self.in_place => Abi::OpenMpi.in_place().cast_mut(),
            address if address == self.bottom => std::ptr::null_mut(),
            _ => buffer,
        }
    }
}

#[inline]
fn open_mpi() -> Option<(&'static Process, &'static Sentinels)> {
    static SENTINELS: OnceLock<Sentinels> = OnceLock::new();
    let process = Process::get().filter(|process| process.mpi.abi() == Abi::OpenMpi)?;
    Some((process, SENTINELS.get_or_init(|| Sentinels::of(process.mpi))))
}
