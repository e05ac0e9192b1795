//! Numbers of bytes, as people read them.

use std::fmt::{self, Display, Formatter};

/// Shown in the largest binary unit that fits, such as `4 KiB` or `25.91 MiB`.
pub struct Size(pub usize);

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let power = self.0.max(1).ilog(1024);
        let number = self.0 as f64 / 1024_usize.pow(power) as f64;
        f.pad(&format!("{} {}", (100.0 * number).round() / 100.0, UNITS[power as usize]))
    }
}
