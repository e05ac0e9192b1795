//! Bad input, and ranks that disagree or leave.

use ringfold::{
    Communicator, Error, ErrorKind, InPlace, Op, Procs, Reduction, Rule, Settings, Shares, Type,
};

use crate::support::on_grid;

/// Every rank makes the bad `call` on an output of four elements. It must be refused with these
/// words, touch nothing, and leave the communicator usable.
#[track_caller]
fn refused(
    kind: ErrorKind,
    words: &[&str],
    call: impl Fn(&mut Communicator, &mut [f64]) -> Result<(), Error> + Sync,
) {
    let errors = on_grid(&[2], Rule::Ordered, |mut communicator| {
        let mut output = [7.0; 4];
        let error = call(&mut communicator, &mut output).unwrap_err();
        assert_eq!(output, [7.0; 4]);
        communicator.all_reduce_in_place(&mut output, Op::Sum).unwrap();
        assert_eq!(output, [14.0; 4]);
        error
    });
    for error in errors {
        assert_eq!(error.kind(), kind, "{error}");
        assert!(words.iter().all(|word| error.to_string().contains(word)), "{error}");
    }
}

/// The last rank's call differs from the others'. None may succeed, and one must say why.
#[track_caller]
fn disagree(call: impl Fn(&mut Communicator, bool) -> Result<(), Error> + Sync) {
    for extents in [&[2][..], &[5], &[3, 2]] {
        let kinds = on_grid(extents, Rule::Ordered, |mut communicator| {
            let odd_one_out = communicator.rank() + 1 == communicator.size();
            call(&mut communicator, odd_one_out).unwrap_err().kind()
        });
        assert!(kinds.contains(&ErrorKind::Mismatch), "{extents:?}: {kinds:?}");
    }
}

#[test]
fn lengths_must_fit() {
    let argument = ErrorKind::Argument;
    refused(argument, &["5", "4"], |c, output| c.all_reduce(&[1.0; 5], output, Op::Sum));
    refused(argument, &["5", "4"], |c, output| c.scan(&[1.0; 5], output, Op::Sum));
    refused(argument, &["3", "4"], |c, output| c.exclusive_scan(&[1.0; 3], output, Op::Sum));
    refused(argument, &["3", "2"], |c, output| c.all_gather(&[1.0; 2], output, &[2, 2, 0]));
    refused(argument, &["3", "2"], |c, output| c.all_gather(&[1.0; 3], output, &[2, 2]));
    refused(argument, &["6", "4"], |c, output| c.all_gather(&[1.0; 3], output, &[3, 3]));
    refused(argument, &["9", "8"], |c, output| {
        c.reduce_scatter(&[1.0; 9], output, &[4, 4], Op::Sum)
    });
    refused(argument, &["3", "4"], |c, output| {
        c.reduce_scatter(&[1.0; 6], output, &[3, 3], Op::Sum)
    });
    refused(argument, &[], |c, output| c.all_gather(&[1.0; 2], output, &[usize::MAX, 5]));
    refused(argument, &["31", "8"], |c, output| {
        let bytes: &mut [u8] = &mut bytemuck::cast_slice_mut(output)[..31];
        c.all_reduce(InPlace, bytes, Reduction::builtin(Type::F64, Op::Sum)?)
    });
}

#[test]
fn shares_must_fit() {
    let argument = ErrorKind::Argument;
    let gather = |words, ranges: &[_]| {
        refused(argument, words, |c, output| c.all_gather(InPlace, output, Shares::Ranges(ranges)));
    };
    gather(&["overlap"], &[1..3, 0..2]);
    gather(&["5", "4"], &[0..2, 3..5]);
    gather(&["3", "2"], &[0..1, 1..2, 2..3]);
    gather(&["before they start"], &[0..1, std::ops::Range { start: 3, end: 2 }]);
    refused(argument, &["3", "even"], |c, output| {
        c.all_gather(InPlace, &mut output[..3], Shares::Even)
    });
    refused(argument, &["follow"], |c, output| {
        c.reduce_scatter(InPlace, output, Shares::Ranges(&[2..4, 0..2]), Op::Sum)
    });
}

#[test]
fn a_root_checks_its_own_buffers() {
    let argument = ErrorKind::Argument;
    refused(argument, &["3", "4"], |c, output| c.broadcast(&[1.0; 3], output, c.rank()));
    refused(argument, &["3", "4"], |c, output| c.reduce(&[1.0; 3], output, Op::Sum, c.rank()));
    refused(argument, &["3", "2"], |c, output| c.gather(&[1.0; 3], output, Shares::Even, c.rank()));
    refused(argument, &["7", "8"], |c, output| c.scatter(&[1.0; 7], output, &[4, 4], c.rank()));
}

#[test]
fn the_root_must_exist() {
    let (argument, words) = (ErrorKind::Argument, &["root 2", "0 to 1"]);
    refused(argument, words, |c, data| c.broadcast(InPlace, data, 2));
    refused(argument, words, |c, data| c.reduce(InPlace, data, Op::Sum, 2));
    refused(argument, words, |c, data| c.gather(InPlace, data, Shares::Even, 2));
    refused(argument, words, |c, data| c.scatter(InPlace, data, &[2, 2], 2));
}

#[test]
fn the_op_must_suit_the_type() {
    refused(ErrorKind::Op, &["bit-xor", "f64", "sum"], |c, data| {
        c.all_reduce_in_place(data, Op::BitXor)
    });
}

#[test]
fn axes_must_exist() {
    refused(ErrorKind::Argument, &["[1]"], |c, _| c.along(&[1]).map(drop));
    refused(ErrorKind::Argument, &["[0, 0]"], |c, _| c.along(&[0, 0]).map(drop));
}

#[test]
fn the_grid_must_fit_the_ranks() {
    let settings = Settings { procs: Procs::Grid("2.3".parse().unwrap()), ..Settings::default() };
    let message = Communicator::threads(5, &settings).err().unwrap().to_string();
    assert!(message.contains("2.3") && message.contains('5'), "{message}");
    for ranks in [0, 1025, usize::MAX] {
        assert!(Communicator::threads(ranks, &Settings::default()).is_err());
    }
}

#[test]
fn ranks_must_agree_on_the_count() {
    for counts in [[3, 4], [0, 1], [200_000, 200_001], [2, 200_000], [200_000, 2]] {
        disagree(|c, odd| c.all_reduce_in_place(&mut vec![1.0; counts[usize::from(odd)]], Op::Sum));
    }
}

#[test]
fn ranks_must_agree_on_the_type_the_op_and_the_rule() {
    disagree(|c, odd| match odd {
        true => c.all_reduce_in_place(&mut [1_i64], Op::Sum),
        false => c.all_reduce_in_place(&mut [1_f64], Op::Sum),
    });
    disagree(|c, odd| c.all_reduce_in_place(&mut [1], if odd { Op::Min } else { Op::Max }));
    disagree(|c, odd| {
        c.set_rule(if odd { Rule::Relay } else { Rule::Ordered });
        c.all_reduce_in_place(&mut [1.0], Op::Sum)
    });
}

#[test]
fn ranks_must_agree_on_the_total() {
    let x = &[1.0];
    disagree(|c, odd| if odd { c.sum(x) } else { c.dot(x, x) }.map(drop));
    disagree(|c, odd| if odd { c.norm2(x) } else { c.dot(x, x) }.map(drop));
    disagree(|c, odd| if odd { c.sum(x).map(drop) } else { c.sum(&[1_f32]).map(drop) });
}

#[test]
fn a_rank_that_leaves_releases_the_others() {
    on_grid(&[2, 2], Rule::Ordered, |mut communicator| {
        if communicator.rank() != 2 {
            let error = communicator.all_reduce_in_place(&mut [1.0], Op::Sum).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Transport, "{error}");
        }
    });
}
