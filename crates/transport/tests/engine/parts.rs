//! A long message on a node is read while it is still being written.

use ring_core::{SendRecv, Signature};
use transport::{Link, LinkState};

use crate::job::*;

#[test]
fn a_reader_sees_each_part_once_it_is_there_and_the_whole_only_then() {
    let (channels, signature) = (channels(&endpoints(&[0, 0, 0])), Signature::default());
    let mut states = <[LinkState; 3]>::default();
    let mut links = channels
        .iter()
        .zip(&mut states)
        .map(|(channel, state)| Link::new(channel, &signature, &[], state));
    let [mut writer, mut copier, mut adder] = [(); 3].map(|()| links.next().unwrap());
    let bytes = Vec::from_iter((0..200_000_u32).map(|index| (index % 251) as u8));
    // Each block comes back with the count of a longer message in it.
    for (skew, len) in [(0, 199_000), (5, 100_001), (63, 40_000)] {
        let (sent, mut slots, mut seen) = (&bytes[skew..][..len], Vec::new(), Vec::new());
        // SAFETY: the link vouches for as many bytes as it says have come.
        let holds = |data, len| unsafe { std::slice::from_raw_parts(data, len) } == &sent[..len];
        assert!(writer.reserve(&[1, 2], len, Some(sent.as_ptr()), &mut slots).unwrap());
        assert_eq!(slots[0].addr() % 64, sent.as_ptr().addr() % 64);
        let filled = writer.fill(&[1, 2], len, |part, _| {
            assert_eq!(adder.receive(0, len)?, None);
            if let Some((data, arrived)) = copier.receive_start(0, len)? {
                assert!(arrived == part.start && holds(data, arrived));
                seen.push(arrived);
            }
            // SAFETY: the slot has room for the message.
            unsafe { slots[0].add(part.start).copy_from(sent[part.start..].as_ptr(), part.len()) };
            Ok(())
        });
        // SAFETY: the slot has been filled.
        filled.and_then(|()| unsafe { writer.send(&[1, 2], len, Some(sent.as_ptr())) }).unwrap();
        assert!(seen.len() >= 2, "{seen:?}");
        for reader in [&mut copier, &mut adder] {
            assert!(holds(reader.receive(0, len).unwrap().unwrap(), len));
            reader.release().unwrap();
            assert_eq!(reader.receive(0, len).unwrap(), None, "it was sent twice");
        }
    }
}
