//! Partitioned arrays in host memory.

use std::sync::Arc;
use std::{fs, process};

use proptest::prelude::*;
use ringfold::{
    Communicator, Complex, ErrorKind, Grid, Halo, InPlace, Partition, Rule, Settings, Spread,
    Transfer,
};

use crate::arrays::{Array, Dimension, arrays, large};
use crate::support::{cases, on_grid};

fn grid(text: &str) -> Grid {
    text.parse().unwrap()
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn every_element_arrives_where_it_belongs(array in arrays()) {
        on_grid(array.grid().extents(), Rule::Ordered, |mut comm| {
            array.check::<_, Vec<_>, Vec<_>>(&mut comm, |number| number);
        });
    }

    #[test]
    fn an_index_and_its_place_lead_to_each_other(array in arrays()) {
        let partition = array.partition();
        for rank in 0..array.grid().ranks() {
            let (part, numbers) = (partition.part(rank), array.part(rank));
            prop_assert_eq!(part.count(), numbers.len());
            for (offset, number) in numbers.into_iter().enumerate() {
                let index = part.index(offset);
                let row_major = index.iter().zip(partition.extents()).fold(0, |sum, (at, extent)| sum * extent + at);
                prop_assert_eq!(row_major, number as usize);
                prop_assert_eq!(partition.locate(&index), Some((rank, offset)));
            }
        }
        prop_assert_eq!(partition.owner(&partition.extents()), None);
        prop_assert_eq!(partition.owner(&[]), None);
    }
}

#[test]
fn long_faces_stream_in_segments() {
    on_grid(&[4], Rule::Ordered, |mut comm| {
        large()
            .check::<_, Vec<_>, Vec<_>>(&mut comm, |number| Complex::new(f64::from(number), 0.5));
    });
}

#[test]
fn corners_come_from_eighty_neighbours() {
    let along = Dimension { extent: 7, ranks: 3, block: 0, width: 1, periodic: true };
    let array = Array { dimensions: vec![along; 4], transposed: false, corners: true, root: 40 };
    on_grid(&[3; 4], Rule::Ordered, |mut comm| {
        array.check::<_, Vec<_>, Vec<_>>(&mut comm, f64::from)
    });
}

#[test]
fn a_forgotten_exchange_ends_and_its_input_stays_readable() {
    let halo = Halo::new(Partition::blocked(grid("2"), &[4]).unwrap(), &[1], &[true]).unwrap();
    on_grid(&[2], Rule::Ordered, |mut comm| {
        let (exchange, field) =
            (Transfer::halo(&comm, &halo).unwrap(), Arc::<[f64]>::from([1.0, 2.0]));
        let mut start = || {
            let buffers = (field.clone(), vec![0.0; 4]);
            exchange.start(&mut comm, buffers, |(from, to)| ((&*from).into(), to.into())).unwrap()
        };
        std::mem::forget(start());
        let request = start();
        assert_eq!(*field, [1.0, 2.0]);
        assert_eq!(request.wait().unwrap().1, [2.0, 1.0, 2.0, 1.0]);
    });
}

#[test]
fn offsets_in_the_largest_arrays_do_not_overflow() {
    let most = isize::MAX as usize;
    let mostly_empty = Partition::blocked(grid("2.2.2.1"), &[1, 1, 1, most]).unwrap();
    let scattering = mostly_empty.scattering(0, 0, 1).unwrap();
    assert!(scattering.sends.iter().all(|(_, parts)| parts[0].bytes() == 0));

    let halo = Halo::new(Partition::blocked(grid("8"), &[most]).unwrap(), &[3 << 60], &[true]);
    let receives = halo.unwrap().exchange(7, 1, true).unwrap().receives;
    let parts = receives.iter().flat_map(|(_, parts)| parts);
    assert_eq!(parts.map(|part| part.bytes()).sum::<usize>(), 6 << 60);
}

#[test]
fn a_record_covers_what_an_exchange_touches_and_no_more() {
    let partition = Partition::blocked(grid("1.1"), &[2, 2]).unwrap();
    let halo = Halo::new(partition, &[1, 1], &[true, false]).unwrap();
    let directory = std::env::temp_dir().join(format!("ringfold-halo-record-{}", process::id()));
    let settings = Settings { record: Some(directory.clone()), ..Settings::default() };
    let comm = &mut Communicator::threads(1, &settings).unwrap().remove(0);
    let exchange = Transfer::halo(comm, &halo).unwrap();
    for junk in [7_u8, 8] {
        let mut padded = [junk; 16];
        exchange.run(comm, &[1, 2, 3, 4], &mut padded).unwrap();
        exchange.run(comm, InPlace, &mut padded).unwrap();
    }

    let mut reader = record::Reader::open(&directory.join("api-0.record")).unwrap();
    let calls = std::iter::from_fn(|| reader.read().unwrap());
    let digests = Vec::from_iter(calls.map(|call| call.data.map(|data| data.digest.unwrap())));
    fs::remove_dir_all(directory).unwrap();
    let expected = [&[3, 4, 1, 2, 3, 4, 1, 2][..], &[3, 4, 1, 2]].map(|written| {
        [&[1, 2, 3, 4], written].map(|bytes| {
            let mut digest = record::Digest::default();
            digest.add(bytes);
            digest.value()
        })
    });
    assert_eq!(digests, expected.repeat(2));
}

#[test]
fn impossible_descriptions_name_the_cause() {
    use Spread::*;
    let partition = |text, dimensions: &[_]| Partition::new(grid(text), dimensions);
    let line = |spread| partition("2", &[(8, spread)]).unwrap();
    for (error, words) in [
        (partition("1", &[]).unwrap_err(), "0 dimensions"),
        (partition("1", &[(1, Whole); 9]).unwrap_err(), "from 1 to 8"),
        (partition("2", &[(8, Cyclic(1))]).unwrap_err(), "needs axis 1"),
        (partition("2", &[(8, Cyclic(0)), (8, Blocked(0))]).unwrap_err(), "an earlier one"),
        (partition("2.3", &[(8, Blocked(0))]).unwrap_err(), "axis 1 of the grid 2.3"),
        (partition("2", &[(8, BlockCyclic { axis: 0, block: 0 })]).unwrap_err(), "blocks of 0"),
        (partition("1", &[(1 << 40, Whole); 2]).unwrap_err(), "address space"),
        (Partition::blocked(grid("2.2"), &[8]).unwrap_err(), "2 axes in the grid for 1"),
        (Halo::new(line(Cyclic(0)), &[1], &[true]).unwrap_err(), "is cyclic"),
        (Halo::new(line(Blocked(0)), &[1, 1], &[true]).unwrap_err(), "2 widths"),
        (Halo::new(line(Blocked(0)), &[1 << 40], &[true]).unwrap_err(), "narrower"),
        (Halo::new(line(Blocked(0)), &[usize::MAX], &[false]).unwrap_err(), "address space"),
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn refusals_touch_nothing_and_do_not_count() {
    let partition = Partition::blocked(grid("2"), &[4]).unwrap();
    let halo = Halo::new(partition.clone(), &[1], &[true]).unwrap();
    on_grid(&[2], Rule::Ordered, |mut comm| {
        let (mut other, mut padded) = (comm.along(&[0]).unwrap(), [7; 4]);
        let exchange = Transfer::halo(&comm, &halo).unwrap();
        let gather = Transfer::gather(&comm, &partition, 0).unwrap();
        let too_many = Partition::blocked(grid("3"), &[4]).unwrap();
        for (refusal, words) in [
            (exchange.run(&mut comm, &[1; 3], &mut padded), "input has length 3"),
            (exchange.run(&mut comm, InPlace, &mut padded[1..]), "output has length 3"),
            (exchange.run(&mut other, InPlace, &mut padded), "made for"),
            (gather.run(&mut comm, InPlace, &mut padded), "in place"),
            (Transfer::<u8>::scatter(&comm, &partition, 2).map(drop), "no root 2"),
            (Transfer::<u8>::scatter(&comm, &too_many, 0).map(drop), "needs 3 ranks"),
            (Transfer::<()>::halo(&comm, &halo).map(drop), "at least a byte"),
        ] {
            let error = refusal.unwrap_err();
            assert!(
                error.kind() == ErrorKind::Argument && error.to_string().contains(words),
                "{error}"
            );
        }
        assert_eq!(padded, [7; 4]);
        exchange.run(&mut comm, &[1, 2], &mut padded).unwrap();
        assert_eq!(padded, [2, 1, 2, 1]);
    });
}

#[test]
fn ranks_must_agree_on_the_layout() {
    let errors = on_grid(&[2], Rule::Ordered, |mut comm| {
        let partition = Partition::blocked(grid("2"), &[4 + comm.rank()]).unwrap();
        let exchange =
            Transfer::halo(&comm, &Halo::new(partition, &[1], &[true]).unwrap()).unwrap();
        let mut padded = [comm.rank(); 4];
        let error = exchange.run(&mut comm, InPlace, &mut padded).unwrap_err();
        assert_eq!(padded, [comm.rank(); 4]);
        error.to_string()
    });
    assert!(errors.iter().any(|error| error.matches("halo-exchange(").count() == 2), "{errors:?}");
}
