//! How a failure reaches C: as a number, and a message that the thread keeps.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ringfold::ErrorKind;

/// Not an error.
pub const RINGFOLD_SUCCESS: c_int = 0;
/// A bad handle, buffer, count, root, constant, grid or axis.
pub const RINGFOLD_ERROR_ARGUMENT: c_int = 1;
/// An op that does not suit the type, or the caller's own op has failed.
pub const RINGFOLD_ERROR_OP: c_int = 2;
/// A bad setting, in the environment or in code, or ranks with different ones.
pub const RINGFOLD_ERROR_SETTING: c_int = 3;
/// Ranks made different calls.
pub const RINGFOLD_ERROR_MISMATCH: c_int = 4;
/// Messages could not be moved, or a peer has failed or gone.
pub const RINGFOLD_ERROR_TRANSPORT: c_int = 5;
/// A GPU or its driver failed.
pub const RINGFOLD_ERROR_DEVICE: c_int = 6;
/// A wait outlasted RINGFOLD_TIMEOUT.
pub const RINGFOLD_ERROR_TIMEOUT: c_int = 7;
/// This rank aborted the communicator.
pub const RINGFOLD_ERROR_ABORTED: c_int = 8;
/// A bug in ringfold.
pub const RINGFOLD_ERROR_INTERNAL: c_int = 9;

/// The message of this thread's latest error, or "". It is valid until the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn ringfold_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    code: c_int,
    message: String,
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an export, and turns its error or panic into a number.
#[inline]
pub(crate) fn status(body: impl FnOnce() -> Result) -> c_int {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => RINGFOLD_SUCCESS,
        Ok(Err(failure)) => failure.report(),
        Err(panic) => Failure::panic(&*panic).report(),
    }
}

impl Failure {
    #[cold]
    pub fn argument(message: impl Into<String>) -> Self {
        Self { code: RINGFOLD_ERROR_ARGUMENT, message: message.into() }
    }

    /// The same, in one `part` of a call.
    pub fn within(self, part: impl Display) -> Self {
        Self { message: format!("{part}: {}", self.message), ..self }
    }

    fn panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied()).unwrap_or("a panic");
        Self { code: RINGFOLD_ERROR_INTERNAL, message: format!("a bug in ringfold: {text}") }
    }

    #[cold]
    fn report(self) -> c_int {
        let text = CString::new(self.message.replace('\0', " ")).unwrap_or_default();
        // A thread that is ending may have lost its storage, and then only gets the number.
        MESSAGE.try_with(|message| message.replace(text)).ok();
        self.code
    }
}

impl<E: Into<ringfold::Error>> From<E> for Failure {
    #[cold]
    fn from(error: E) -> Self {
        let error = error.into();
        let code = match error.kind() {
            ErrorKind::Argument => RINGFOLD_ERROR_ARGUMENT,
            ErrorKind::Op => RINGFOLD_ERROR_OP,
            ErrorKind::Setting => RINGFOLD_ERROR_SETTING,
            ErrorKind::Mismatch => RINGFOLD_ERROR_MISMATCH,
            ErrorKind::Transport => RINGFOLD_ERROR_TRANSPORT,
            ErrorKind::Device => RINGFOLD_ERROR_DEVICE,
            ErrorKind::Timeout => RINGFOLD_ERROR_TIMEOUT,
            ErrorKind::Aborted => RINGFOLD_ERROR_ABORTED,
        };
        Self { code, message: error.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        assert_eq!(status(|| panic!("out of\0step")), RINGFOLD_ERROR_INTERNAL);
        // SAFETY: the message lasts until the next error.
        let message = unsafe { CStr::from_ptr(ringfold_last_error()) };
        assert_eq!(message, c"a bug in ringfold: out of step");
    }
}
