//! Whose GPUs this machine has, found without loading any driver.
//!
//! The answers hold for the whole job. A wrong yes costs each call some nanoseconds, and a wrong no is a crash.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

const PCI_DEVICES: &str = "/sys/bus/pci/devices";
/// The PCI class of graphics and compute cards. Their makers also make bridges, for machines with no GPU.
const DISPLAY_CONTROLLER: &str = "0x03";
/// The device through which WSL shows any maker's GPU.
const WSL: &str = "/dev/dxg";

/// The job's first use of CUDA may be what loads the kernel module and makes its files: the card is on the bus before that.
pub(crate) fn has_nvidia() -> bool {
    any_exists(&["/dev/nvidiactl", "/proc/driver/nvidia", WSL]) || cards("0x10de").next().is_some()
}

/// HIP cannot reach a card without that device, and does not make it.
pub(crate) fn has_amd() -> bool {
    any_exists(&["/dev/kfd", WSL])
}

/// Most laptops have an integrated GPU that nothing computes on. So that counts only if Level Zero `is_loaded` already,
/// or would find a driver for it.
pub(crate) fn has_intel(is_loaded: impl Fn() -> bool) -> bool {
    let is_integrated = |card: &Path| card.ends_with("0000:00:02.0");
    let may_compute = || is_loaded() || is_installed("libze_intel_gpu.so.1");
    cards("0x8086").any(|card| !is_integrated(card) || may_compute())
        || (any_exists(&[WSL]) && may_compute())
}

fn any_exists(files: &[&str]) -> bool {
    files.iter().any(|file| Path::new(file).exists())
}

/// The directories of a `vendor`'s cards.
fn cards(vendor: &str) -> impl Iterator<Item = &'static Path> {
    static CARDS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let devices = fs::read_dir(PCI_DEVICES).into_iter().flatten().flatten();
        devices
            .map(|entry| entry.path())
            .filter(|it| has(it, "class", DISPLAY_CONTROLLER))
            .collect()
    });
    CARDS.iter().map(PathBuf::as_path).filter(move |card| has(card, "vendor", vendor))
}

fn has(device: &Path, property: &str, start: &str) -> bool {
    fs::read_to_string(device.join(property)).is_ok_and(|value| value.starts_with(start))
}

/// Whether a library is on the search path, or known to the loader's cache.
fn is_installed(library: &str) -> bool {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let lists = |cache: Vec<u8>| cache.windows(library.len()).any(|it| it == library.as_bytes());
    env::split_paths(&path).any(|directory| directory.join(library).exists())
        || fs::read("/etc/ld.so.cache").is_ok_and(lists)
}
