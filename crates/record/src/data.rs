//! What a record keeps of a call's input, or of its output.

use crate::{Number, Values};

/// Any of its parts may be missing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    /// The [digest](crate::Digest) of its bytes, unless they stayed on a GPU.
    pub digest: Option<u64>,
    /// Their [fingerprint](ring_core::Fingerprint), if they are [long](Self::LONG_BYTES).
    pub fingerprint: Option<u64>,
    /// Its numbers, in a short reduction.
    pub values: Option<Values>,
}

/// The bits that say which parts there are.
const DIGEST: u8 = 1;
const FINGERPRINT: u8 = 2;
const VALUES: u8 = 4;

impl Data {
    /// From this length on, bytes have a fingerprint.
    pub const LONG_BYTES: usize = 256 << 10;

    /// Whether it stands for other bytes than another does, unless they have no part in common.
    pub fn differs_from(&self, other: &Self) -> Option<bool> {
        let (a, b) = self.digest.zip(other.digest).or(self.fingerprint.zip(other.fingerprint))?;
        Some(a != b)
    }

    /// Appends all but the digest.
    pub(crate) fn encode(&self, bytes: &mut Vec<u8>) {
        let Self { digest, fingerprint, values } = self;
        let parts = [
            digest.and(Some(DIGEST)),
            fingerprint.and(Some(FINGERPRINT)),
            values.as_ref().and(Some(VALUES)),
        ];
        bytes.push(parts.into_iter().flatten().sum());
        if let Some(fingerprint) = fingerprint {
            bytes.extend(fingerprint.to_le_bytes());
        }
        if let Some(values) = values {
            bytes.extend([values.number as u8, values.bytes.len() as u8]);
            bytes.extend_from_slice(&values.bytes);
        }
    }

    /// Takes that from the front of `bytes`.
    pub(crate) fn decode(digest: u64, bytes: &mut &[u8]) -> Option<Self> {
        let parts = *bytes.split_off_first()?;
        let mut data = Self { digest: (parts & DIGEST != 0).then_some(digest), ..Self::default() };
        if parts & FINGERPRINT != 0 {
            data.fingerprint = Some(u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?));
        }
        if parts & VALUES != 0 {
            let (number, len) = (*bytes.split_off_first()?, *bytes.split_off_first()?);
            let number = Number::ALL.into_iter().find(|&known| known as u8 == number)?;
            data.values = Some(Values::new(number, bytes.split_off(..len.into())?)?);
        }
        Some(data)
    }
}

impl From<u64> for Data {
    fn from(digest: u64) -> Self {
        Self { digest: Some(digest), ..Self::default() }
    }
}
