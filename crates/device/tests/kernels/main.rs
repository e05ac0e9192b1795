//! The CUDA driver and its kernels, on a real GPU: `cargo test -p ringfold-device --test kernels -- --ignored`.

/// Calls the driver. With a leading `_` for the first argument, yields what it stores there.
macro_rules! cuda {
    ($function:ident(_ $(, $argument:expr)*)) => {{
        let mut output = Default::default();
        cuda!($function(&raw mut output $(, $argument)*));
        output
    }};
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the tests pass live handles, and memory that they have allocated.
        unsafe { cudarc::driver::sys::$function($($argument),*) }.result().unwrap()
    };
}

mod case;
mod certify;
mod digest;
mod exact;
mod folds;
mod gpu;
mod memory;
