//! An all-reduce whose count fits no `int`.

use anyhow::{Result, bail};
use ringfold::{Communicator, Op};

const COUNT: usize = (1 << 31) + 100_003;

pub fn run(comm: &mut Communicator) -> Result<String> {
    let (rank, size) = (comm.rank() as u8, comm.size());
    let mut data = Vec::from_iter((0..COUNT).map(|index| noise(index).wrapping_add(rank)));
    comm.all_reduce_in_place(&mut data, Op::Sum)?;
    let sum = |index| (usize::from(noise(index)) * size + size * (size - 1) / 2) as u8;
    if let Some(index) = (0..COUNT).find(|&index| data[index] != sum(index)) {
        bail!("element {index} is {} on rank {rank}, not {}", data[index], sum(index));
    }
    Ok(format!("an all-reduce of {COUNT} x u8"))
}

/// Depends on every bit of the index.
fn noise(index: usize) -> u8 {
    ((index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8
}
