//! Numbers of bytes, as people read them.

use std::fmt::{self, Display, Formatter};

/// Shown in the largest binary unit that fits, such as `4 KiB` or `25.91 MiB`.
pub struct Size(pub usize);

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let rounded =
            |power: usize| (100.0 * self.0 as f64 / 1024_f64.powi(power as i32)).round() / 100.0;
        let power = (0..UNITS.len()).take_while(|&power| rounded(power) >= 1024.0).count();
        f.pad(&format!("{} {}", rounded(power), UNITS[power]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_is_chosen_after_rounding() {
        let shown = [0, 1023, 1536, (1 << 20) - 1, usize::MAX].map(|bytes| Size(bytes).to_string());
        assert_eq!(shown, ["0 B", "1023 B", "1.5 KiB", "1 MiB", "16 EiB"]);
    }
}
