//! Which calls are preceded by an agreement.
//!
//! A long one always is. Some others gain from one too, if their buffers turn out to be on GPUs, and otherwise only lose
//! time. So ranks keep asking while the answer is yes, and ask ever more rarely while it is no. All hear the same
//! answers, and so all ask before the same calls.

use device::LONG_BYTES;
use ring_core::Collective;

/// Whether a call is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asking {
    Never,
    ByHabit,
    Always,
}

/// A communicator's, for each collective and then for the movements of arrays.
#[derive(Default)]
pub(crate) struct Habits([Habit; Collective::ALL.len() + 1]);

#[derive(Clone, Copy, Default)]
pub(crate) struct Habit {
    /// The noes that are still taken for exceptions.
    credit: u8,
    /// The calls between two questions, and those until the next.
    pause: u8,
    left: u8,
}

impl Asking {
    /// For a call with so many `common_bytes`, among so many `neighbours` that `are_threads` or not. Only threads of one
    /// process use each other's memory so cheaply that the shortest call gains.
    pub fn of(common_bytes: Option<usize>, neighbours: usize, are_threads: bool) -> Self {
        match common_bytes {
            Some(LONG_BYTES..) => Self::Always,
            None if neighbours > 1 => Self::ByHabit,
            Some(1..) if neighbours > 1 && are_threads => Self::ByHabit,
            _ => Self::Never,
        }
    }
}

impl Habits {
    pub fn of(&mut self, collective: Option<Collective>) -> &mut Habit {
        &mut self.0[collective.map_or(Collective::ALL.len(), |collective| collective as usize)]
    }
}

impl Habit {
    const CREDIT: u8 = 8;
    /// The questions then come a prime number of calls apart, so that they meet each call of a loop.
    const LONGEST_PAUSE: u8 = 60;

    /// Counts a call, and returns whether to ask before it.
    pub fn is_due(&mut self) -> bool {
        let left = self.left.saturating_sub(1);
        std::mem::replace(&mut self.left, left) == 0
    }

    /// Takes note of whether a question `has_paid`.
    pub fn learn(&mut self, has_paid: bool) {
        let pause = (2 * self.pause + 1).min(Self::LONGEST_PAUSE);
        *self = match self.credit {
            _ if has_paid => Self { credit: Self::CREDIT, ..Self::default() },
            0 => Self { credit: 0, pause, left: pause },
            credit => Self { credit: credit - 1, ..*self },
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls among so many before which it asks.
    fn questions(
        habit: &mut Habit,
        calls: usize,
        is_on_gpus: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let ask = |&call: &usize| habit.is_due().then(|| habit.learn(is_on_gpus(call))).is_some();
        (0..calls).filter(ask).collect()
    }

    #[test]
    fn calls_on_the_host_are_asked_about_ever_more_rarely() {
        assert_eq!(
            questions(&mut Habit::default(), 200, |_| false),
            [0, 2, 6, 14, 30, 62, 123, 184]
        );
    }

    #[test]
    fn a_call_on_gpus_is_found_wherever_it_is_in_a_loop() {
        for (period, place) in
            (2..9).flat_map(|period| (0..period).map(move |place| (period, place)))
        {
            let asked = questions(&mut Habit::default(), 1000, |call| call % period == place);
            assert!(asked.ends_with(&Vec::from_iter(900..1000)), "{place} of {period}");
        }
    }

    #[test]
    fn a_few_of_those_between_calls_on_gpus_change_nothing() {
        assert_eq!(questions(&mut Habit::default(), 100, |call| call % 9 == 0).len(), 100);
    }
}
