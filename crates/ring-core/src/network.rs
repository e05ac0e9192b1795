//! A network's latency and bandwidth, as users give them.

use std::fmt;
use std::str::FromStr;

/// The links between nodes. Schedules weigh messages against bytes by them, which never changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network {
    nanoseconds: u64,
    megabytes_per_second: u64,
}

/// Text that does not describe a [`Network`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a latency and a bandwidth; write them like 2us,12.5GB/s, from 1 ns to 1 s and from \
     1 MB/s to 1000 TB/s. `ringfold tune` measures them"
)]
pub struct NetworkError(String);

/// Each with its nanoseconds. A bare number has the first.
const TIMES: [(&str, f64); 8] = [
    ("", 1e3),
    ("us", 1e3),
    ("µs", 1e3),
    ("μs", 1e3),
    ("usec", 1e3),
    ("ns", 1.0),
    ("ms", 1e6),
    ("s", 1e9),
];

impl Network {
    /// The one that the default tuning suits.
    pub const USUAL: Self = Self { nanoseconds: 2000, megabytes_per_second: 12_500 };
    const MOST: u64 = 1_000_000_000;

    /// Takes the time of a short message, and what one rank sends while all of its node do. Figures out of range
    /// give the nearest in it.
    pub fn new(latency_seconds: f64, bytes_per_second: f64) -> Self {
        let [nanoseconds, megabytes_per_second] = [latency_seconds * 1e9, bytes_per_second / 1e6]
            .map(|figure| (figure.round() as u64).clamp(1, Self::MOST));
        Self { nanoseconds, megabytes_per_second }
    }

    /// The bytes that a rank can send during one latency, over those of the [usual](Self::USUAL) network.
    pub(crate) fn scale(self) -> f64 {
        let product = |it: Self| (it.nanoseconds * it.megabytes_per_second) as f64;
        product(self) / product(Self::USUAL)
    }
}

impl FromStr for Network {
    type Err = NetworkError;

    fn from_str(text: &str) -> Result<Self, NetworkError> {
        let figure =
            |value: f64| (0.5..=Self::MOST as f64).contains(&value).then_some(value.round() as u64);
        let network = |(time, time_unit): (f64, &str), (rate, rate_unit)| {
            let (_, unit) = TIMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(time_unit))?;
            Some(Self {
                nanoseconds: figure(time * unit)?,
                megabytes_per_second: figure(rate * megabytes_per_second(rate_unit)?)?,
            })
        };
        let either_order = match quantities(text).as_deref() {
            Some(&[first, second]) => network(first, second).or_else(|| network(second, first)),
            _ => None,
        };
        either_order.ok_or_else(|| NetworkError(text.into()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [latency, bandwidth] =
            [self.nanoseconds, self.megabytes_per_second].map(|it| it as f64 / 1e3);
        write!(formatter, "{latency}us,{bandwidth}GB/s")
    }
}

/// The numbers in a text, each with the word after it.
fn quantities(text: &str) -> Option<Vec<(f64, &str)>> {
    let mut all: Vec<(f64, &str)> = Vec::new();
    let is_separator = |letter: char| letter.is_whitespace() || ",;:".contains(letter);
    for word in text.split(is_separator).filter(|word| !word.is_empty()) {
        match word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len())) {
            ("", unit) => all.last_mut().filter(|last| last.1.is_empty())?.1 = unit,
            (number, unit) => all.push((number.parse().ok()?, unit)),
        }
    }
    Some(all)
}

/// Those of a unit such as GB/s, which a bare number has. Makers of networks count in bits: Gb/s, Gbit/s or Gbps.
fn megabytes_per_second(unit: &str) -> Option<f64> {
    let lower = if unit.is_empty() { "gb/s".into() } else { unit.to_ascii_lowercase() };
    let prefix = [("m", 1.0), ("g", 1e3), ("t", 1e6)];
    let (rest, scale) =
        prefix.iter().find_map(|(it, scale)| Some((lower.strip_prefix(it)?, scale)))?;
    let is_byte = unit.contains('B') || unit.is_empty() || unit == lower && rest == "b/s";
    match rest {
        "b/s" | "bps" if is_byte => Some(*scale),
        "b/s" | "bps" | "bit/s" => Some(scale / 8.0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_read_as_people_type_them() {
        for text in [
            "2us,12.5GB/s",
            "2,12.5",
            " 2 µs 12.5 gb/s\r",
            "2000NS; 12500 MB/s",
            "12.5GBps, 0.002ms",
            "2us:100Gb/s",
            "2 usec, 100 gbps",
            "2us,100Gbit/s",
        ] {
            assert_eq!(text.parse(), Ok(Network::USUAL), "{text}");
        }
        assert_eq!(Network::USUAL.to_string(), "2us,12.5GB/s");
    }

    #[test]
    fn anything_else_is_refused() {
        for text in [
            "",
            "2us",
            "fast",
            "2us,3us",
            "0,1",
            "-2,1",
            "2,nan",
            "2,5us,12,5GB/s",
            "2s,1",
            "2,1GB",
        ] {
            assert_eq!(text.parse::<Network>(), Err(NetworkError(text.into())));
        }
    }
}
