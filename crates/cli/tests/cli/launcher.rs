//! Refusals that come before MPI starts, under a launcher that is only its variables.

use std::process::Command;

use crate::{refused, ringfold};

fn rank_of_four(rank: &str, arguments: &str) -> Command {
    let mut command = ringfold(arguments);
    command.envs([("PMI_SIZE", "4"), ("MPI_LOCALNRANKS", "4"), ("MPI_LOCALRANKID", rank)]);
    command
}

#[test]
fn the_launcher_decides_the_ranks() {
    refused(&mut rank_of_four("0", "check --procs 2.3"), &["2.3", "4"]);
    refused(&mut rank_of_four("0", "bench --ranks 2"), &["--ranks is 2", "started 4"]);
}

#[test]
fn a_missing_library_is_named() {
    refused(&mut rank_of_four("0", "check --libmpi /no/libmpi.so"), &["/no/libmpi.so", "--libmpi"]);
}

#[test]
fn only_the_first_rank_explains() {
    let output = rank_of_four("1", "check --procs 2.3").output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(2), 0));
}
