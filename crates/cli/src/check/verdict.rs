//! Collects the ranks' judgements and reports them.

use std::hash::{DefaultHasher, Hasher};

use anyhow::{Context, Result};
use bytemuck::{Pod, Zeroable};
use itertools::Itertools;
use ringfold::Rule;

use super::case::{Case, Group};
use crate::console::Console;
use crate::gpu::Gpu;
use crate::job::Team;

/// Ranks confer once for this many cases, because an oversubscribed vendor takes milliseconds.
const BATCH: usize = 128;
/// Failures described in each section. The rest are only counted.
const SHOWN: usize = 5;

/// What one rank saw of one case.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Verdict {
    /// The first wrong element: its bits, which differ only if there is one, and its index.
    got: [u8; 16],
    expected: [u8; 16],
    index: usize,
    /// A digest of the whole output, and the rank whose digest must be the same.
    digest: u64,
    leader: usize,
}

/// The cases of one line of the report.
pub struct Tally<'a> {
    team: &'a dyn Team,
    gpu: Option<&'a Gpu>,
    cases: usize,
    failures: Vec<String>,
}

impl Verdict {
    /// Compares elements of `bytes` bytes, of which the first has the index `first`.
    pub fn compare(got: &[u8], expected: &[u8], first: usize, bytes: usize) -> Self {
        let mut verdict = Self::zeroed();
        if let Some(byte) = got.iter().zip(expected).position(|(got, expected)| got != expected) {
            let start = byte - byte % bytes;
            verdict.got[..bytes].copy_from_slice(&got[start..][..bytes]);
            verdict.expected[..bytes].copy_from_slice(&expected[start..][..bytes]);
            verdict.index = first + byte / bytes;
        }
        verdict
    }

    /// Also demands that `leader` holds the same output.
    pub fn shared_with(self, leader: usize, output: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(output);
        Self { digest: hasher.finish(), leader, ..self }
    }

    /// Describes what went wrong in one case, given every rank's verdict on it.
    fn fault(all: &[Self]) -> Option<String> {
        if let Some((rank, own)) = all.iter().find_position(|own| own.got != own.expected) {
            let [got, expected] = [own.got, own.expected].map(u128::from_le_bytes);
            let index = own.index;
            return Some(format!("element {index} on rank {rank} is {got:#x}, not {expected:#x}"));
        }
        let (rank, own) = all.iter().find_position(|own| own.digest != all[own.leader].digest)?;
        Some(format!("ranks {} and {rank} hold different bits", own.leader))
    }
}

impl<'a> Tally<'a> {
    pub fn new(team: &'a dyn Team, gpu: Option<&'a Gpu>) -> Self {
        Self { team, gpu, cases: 0, failures: Vec::new() }
    }

    pub fn run(&mut self, group: &mut Group, cases: &[Case]) -> Result<()> {
        let place = group.axes.map(|axes| format!(" along axes {axes:?}")).unwrap_or_default();
        for batch in cases.chunks(BATCH) {
            let run =
                |case: &Case| case.run(group, self.gpu).with_context(|| format!("{case}{place}"));
            let verdicts = self.team.gather(&batch.iter().map(run).collect::<Result<Vec<_>>>()?)?;
            for (number, case) in batch.iter().enumerate() {
                let all: Vec<_> = verdicts[number..].iter().step_by(batch.len()).copied().collect();
                self.failures
                    .extend(Verdict::fault(&all).map(|how| format!("{case}{place}: {how}")));
            }
        }
        self.cases += cases.len();
        Ok(())
    }

    /// Prints the line, unless it has no cases, and returns whether every case passed.
    pub fn report(self, console: &Console, rule: Rule, title: &str) -> Result<bool> {
        let outcome = match self.failures.len() {
            _ if self.cases == 0 => return Ok(true),
            0 => "ok".to_owned(),
            wrong => format!("{wrong} WRONG"),
        };
        let cases = self.cases;
        console.say(&format!("  {rule:8} {title:21} {cases:5} cases  {outcome}"))?;
        for failure in self.failures.iter().take(SHOWN) {
            console.say(&format!("    {failure}"))?;
        }
        Ok(self.failures.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_bit_is_found() {
        let right = Verdict::compare(&[1, 0, 2, 0], &[1, 0, 2, 0], 0, 2);
        let wrong = Verdict::compare(&[1, 0, 2, 1], &[1, 0, 2, 0], 10, 2);
        assert_eq!(Verdict::fault(&[right, right]), None);
        let fault = Verdict::fault(&[right, wrong]).unwrap();
        assert_eq!(fault, "element 11 on rank 1 is 0x102, not 0x2");
    }

    #[test]
    fn ranks_must_agree_within_their_group_only() {
        let holds = |leader, output| Verdict::zeroed().shared_with(leader, &[output]);
        assert_eq!(Verdict::fault(&[holds(0, 7), holds(1, 8), holds(0, 7)]), None);
        let fault = Verdict::fault(&[holds(0, 7), holds(1, 8), holds(1, 7)]).unwrap();
        assert_eq!(fault, "ranks 1 and 2 hold different bits");
    }
}
