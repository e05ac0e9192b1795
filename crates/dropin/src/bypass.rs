//! Speaks up in a program that ringfold cannot serve at all.

use std::fmt::Display;

use libmpi::{Launch, StaticMpi};
use ringfold::Settings;
use ringfold::raw::say;

/// The status with which the `ringfold` command refuses a job.
const REFUSED: i32 = 2;

// SAFETY: the loader calls each entry of this section as a C function, once libc is ready.
#[unsafe(link_section = ".init_array")]
#[used]
static ON_LOAD: extern "C" fn() = look_at_program;

/// Runs in every process under the preload, shells included.
extern "C" fn look_at_program() {
    StaticMpi::find("/proc/self/exe".as_ref()).inspect(|mpi| announce(mpi));
}

/// Says once for the job why calls go to the vendor or, if the settings forbid that, ends it.
pub fn announce(cause: &dyn Display) {
    let verdict = Settings::from_env().map(|settings| settings.refuse_bypass(cause));
    let Some(refusal) = verdict.unwrap_or_else(|error| Some(error.to_string())) else {
        if Launch::speaks_for_job() {
            say(format_args!("{cause}"));
        }
        return;
    };
    Launch::explain_once(|| say(format_args!("{refusal}")));
    // SAFETY: it skips only the program's exit handlers, which might call the MPI in question.
    unsafe { libc::_exit(REFUSED) }
}
