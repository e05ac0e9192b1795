//! Speaks up in a program that has MPI linked into it, none of whose calls will ever come here.

use libmpi::{Launch, StaticMpi};
use ringfold::Settings;

use crate::report::say;

/// The status with which the `ringfold` command refuses a job.
const REFUSED: i32 = 2;

// SAFETY: the loader calls each entry of this section as a C function, once libc is ready.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = look_at_program;

/// Runs in every process under the preload, shells included.
extern "C" fn look_at_program() {
    let Some(mpi) = StaticMpi::find("/proc/self/exe".as_ref()) else { return };
    let refusal = match Settings::from_env() {
        Err(error) => error.to_string(),
        Ok(settings) if settings.forbids_bypass() => mpi.refusal(),
        Ok(_) if Launch::speaks_for_job() => return say(format_args!("{mpi}")),
        Ok(_) => return,
    };
    Launch::explain_once(|| say(format_args!("{refusal}")));
    // SAFETY: the program has not started, so it has nothing to flush and no handlers to run.
    unsafe { libc::_exit(REFUSED) }
}
