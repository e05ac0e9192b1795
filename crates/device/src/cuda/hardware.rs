//! Whether this machine has an NVIDIA GPU, found without loading the driver.

use std::fs;
use std::path::Path;

/// The driver's device, WSL's, and the sign of the kernel module.
const FILES: [&str; 3] = ["/dev/nvidiactl", "/dev/dxg", "/proc/driver/nvidia"];
const PCI_DEVICES: &str = "/sys/bus/pci/devices";
const NVIDIA: &str = "0x10de";
/// The PCI class of graphics and compute cards. NVIDIA also makes bridges, for machines with no GPU.
const DISPLAY_CONTROLLER: &str = "0x03";

/// The answer holds for the whole job, though its first use of CUDA may be what loads the kernel
/// module and makes the device files: the card is on the bus before that.
pub(super) fn has_gpu() -> bool {
    let mut devices = fs::read_dir(PCI_DEVICES).into_iter().flatten().flatten();
    FILES.iter().any(|file| Path::new(file).exists()) || devices.any(|entry| is_gpu(&entry.path()))
}

fn is_gpu(device: &Path) -> bool {
    let has =
        |file, start| fs::read_to_string(device.join(file)).is_ok_and(|id| id.starts_with(start));
    has("vendor", NVIDIA) && has("class", DISPLAY_CONTROLLER)
}
