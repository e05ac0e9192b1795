//! Settings that a program makes itself.

use std::ffi::{CStr, c_char, c_int};

use ringfold::Settings;

use crate::pointer::{Out, required, take};
use crate::status::{Result, status};

/// Settings for the functions that make a communicator and end in `_with`. Those copy them, and take null for the
/// environment's.
pub struct ringfold_settings(Settings);

/// Starts from the RINGFOLD_ environment variables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_settings_create(settings: *mut *mut ringfold_settings) -> c_int {
    status(|| {
        // SAFETY: the caller's promise.
        let created = unsafe { Out::handle(settings, "settings") }?;
        created.give(ringfold_settings(Settings::from_env()?));
        Ok(())
    })
}

/// Changes one as its variable would, whose `name` may lack the prefix: "sum" and "exact", say, or "timeout" and "600".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_settings_set(
    settings: *mut ringfold_settings,
    name: *const c_char,
    value: *const c_char,
) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe {
        let text = |start: *const c_char, name| {
            required(start.cast_mut(), name).map(|_| CStr::from_ptr(start).to_string_lossy())
        };
        let ringfold_settings(settings) = required(settings, "settings")?.as_mut();
        Ok(settings.set(&text(name, "name")?, &text(value, "value")?)?)
    })
}

/// Frees them unless they are null, and sets them to null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ringfold_settings_free(settings: *mut *mut ringfold_settings) -> c_int {
    // SAFETY: the caller's promise.
    status(|| unsafe { take(settings, "settings") }.map(drop))
}

/// # Safety
///
/// `settings` must be null, or a live handle.
pub(crate) unsafe fn or_environment(settings: *const ringfold_settings) -> Result<Settings> {
    // SAFETY: the caller's promise.
    Ok(unsafe { settings.as_ref() }.map_or_else(Settings::from_env, |given| Ok(given.0.clone()))?)
}
