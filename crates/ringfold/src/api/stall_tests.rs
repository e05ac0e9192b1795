//! The warning of a long wait, whose five minutes only this crate can shorten.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, io, thread};

use crate::{Communicator, Op, Settings};
use std::time::Duration;

const CHILD: &str = "WATCH_TEST_CHILD";

/// Rank 1 comes once standard input has closed.
fn keep_rank_0_waiting() {
    let mut ranks = Communicator::threads(2, &Settings::default()).unwrap();
    let context = &mut Arc::get_mut(&mut ranks[0].group).unwrap().context;
    Arc::get_mut(context).unwrap().patience.warn_after = Duration::from_millis(50);
    let sum = |mut comm: Communicator| {
        let mut data = [1.0; 3];
        comm.all_reduce_in_place(&mut data, Op::Sum).unwrap();
        assert_eq!(data, [2.0; 3]);
    };
    let (late, early) = (ranks.remove(1), ranks.remove(0));
    let early = thread::spawn(move || sum(early));
    io::read_to_string(io::stdin()).unwrap();
    sum(late);
    early.join().unwrap();
}

#[test]
fn a_long_wait_is_announced_once_and_goes_on() {
    if env::var_os(CHILD).is_some() {
        return keep_rank_0_waiting();
    }
    let mut child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "api::stall_tests::a_long_wait_is_announced_once_and_goes_on"])
        .env(CHILD, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(io::Result::unwrap);
    let warning = lines.next().unwrap();
    thread::sleep(Duration::from_millis(300));
    assert!(child.wait().unwrap().success());
    assert!(warning.starts_with("ringfold: rank 0 of 2 has waited "), "{warning}");
    assert!(warning.contains("(3 x f64, sum, ordered); it goes on waiting"), "{warning}");
    assert!(warning.contains(" s for rank 1 in call #0 all"), "{warning}");
    assert_eq!(lines.next(), None);
}
