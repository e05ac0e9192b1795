//! A digest that a GPU can form at the speed of its memory.

/// The sum of a stream's 8-byte words, each mixed with its index. So any threads can add any of them, as those of
/// `digest.cu` do. The mixing is one-to-one, so a change within one word always shows. The last is padded with zeros.
#[derive(Default)]
pub struct Fingerprint {
    sum: u64,
    /// The whole words so far.
    words: u64,
    /// The bytes since.
    rest: Vec<u8>,
}

impl Fingerprint {
    /// Appends bytes.
    pub fn add(&mut self, mut bytes: &[u8]) {
        if !self.rest.is_empty() {
            let (front, back) = bytes.split_at(bytes.len().min(8 - self.rest.len()));
            self.rest.extend(front);
            let Some(&word) = self.rest.first_chunk() else { return };
            self.add_words(&[word]);
            bytes = back;
        }
        let (words, rest) = bytes.as_chunks();
        self.add_words(words);
        rest.clone_into(&mut self.rest);
    }

    /// That of all so far.
    pub fn value(&self) -> u64 {
        let last = self.rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        self.sum.wrapping_add(if self.rest.is_empty() { 0 } else { mix(last, self.words) })
    }

    fn add_words(&mut self, words: &[[u8; 8]]) {
        let mixed =
            words.iter().zip(self.words..).map(|(&word, at)| mix(u64::from_le_bytes(word), at));
        self.sum = mixed.fold(self.sum, u64::wrapping_add);
        self.words += words.len() as u64;
    }
}

/// Records hold these sums, so it never changes.
fn mix(word: u64, index: u64) -> u64 {
    let fold = |bits: u64| bits ^ bits >> 32;
    let keyed = word.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    fold(fold(fold(keyed).wrapping_mul(0xbf58_476d_1ce4_e5b9)).wrapping_mul(0x94d0_49bb_1331_11eb))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn of<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
        let mut fingerprint = Fingerprint::default();
        pieces.into_iter().for_each(|piece| fingerprint.add(piece));
        fingerprint.value()
    }

    /// The value is from the formula in `docs/records.md`, in Python's integers.
    #[test]
    fn it_is_the_same_however_the_bytes_are_cut() {
        let bytes = Vec::from_iter(0..45);
        (1..=45).for_each(|len| assert_eq!(of(bytes.chunks(len)), 0xf523_c608_4736_25b1));
    }

    #[test]
    fn flips_of_one_or_two_bits_all_differ() {
        let mut seen = BTreeSet::new();
        for (first, second) in (0..256).flat_map(|first| (first..256).map(move |it| (first, it))) {
            let mut bytes = [0_u8; 32];
            [first, second].into_iter().for_each(|bit: usize| bytes[bit / 8] |= 1 << (bit % 8));
            assert!(seen.insert(of([&bytes[..]])), "bits {first} and {second}");
        }
    }
}
