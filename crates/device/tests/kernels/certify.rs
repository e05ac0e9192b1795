//! Partial sums, and the search for undecided ones, give the CPU's bits.

use device::{DeviceMemory, Space};
use ring_core::{Certify, Forms, Host, Operand, Reduction, Type, Working, partial_bytes};

use crate::exact::{TYPES, VALUES, Values, exact};
use crate::gpu::Gpu;

const COUNT: usize = 2003;
const FROM_TERMS: Forms = Forms { takes_partials: false, gives_partials: true };
const BETWEEN: Forms = Forms { takes_partials: true, gives_partials: true };
const TO_SUMS: Forms = Forms { takes_partials: true, gives_partials: false };

#[test]
#[ignore = "needs a GPU"]
fn trees_over_the_whole_range_at_any_alignment() {
    let mut gpu = Gpu::new();
    let mut gpus = device::Gpus::default();
    let queues = gpus.open(gpu.driver, gpu.context).unwrap();
    for (element, values) in TYPES.into_iter().flat_map(|it| VALUES.map(|values| (it, values))) {
        // The widest has too many operands for a kernel.
        for (terms, skew, kernels) in [
            (1, 0, true),
            (2, 0, true),
            (5, 0, true),
            (5, 8, true),
            (3, 1, true),
            (3, 1, false),
            (257, 0, true),
        ] {
            if terms > 256 && element != Type::F32 {
                continue;
            }
            let tree = Tree { element, terms, skew };
            let words = values.words(element, tree.start(terms + 8), 0);
            let (mut expected, sum) =
                (bytemuck::cast_slice::<_, u8>(&words).to_vec(), sum(element));
            let arena = gpu.allocate(Space::Device, expected.len());
            gpu.write(arena, &expected);
            let found = tree.run(&mut DeviceMemory::new(queues, Some(sum), kernels), arena);
            let undecided = tree.run(
                &mut Host::new(Some(&sum), None, &mut Working::default()),
                expected.as_mut_ptr(),
            );
            let after = gpu.read(arena, expected.len());
            let wrong = after.iter().zip(&expected).position(|(got, expected)| got != expected);
            assert_eq!((wrong, found), (None, undecided), "{tree:?} of {values:?}");
            // SAFETY: the search has waited for the queue.
            unsafe { gpu.device.free(arena) };
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_search_lists_many_elements_or_says_that_they_are_too_many() {
    const LEN: usize = 8 << 20;
    let mut gpu = Gpu::new();
    let mut gpus = device::Gpus::default();
    let queues = gpus.open(gpu.driver, gpu.context).unwrap();
    let sums = gpu.allocate(Space::Device, LEN);
    for (element, kernels) in TYPES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let (words, sum) = (Values::Special.words(element, LEN, 0), sum(element));
        gpu.write(sums, bytemuck::cast_slice(&words));
        let working = &mut Working::default();
        let expected =
            find(&mut Host::new(Some(&sum), None, working), words.as_ptr().cast(), LEN, LEN)
                .unwrap();
        assert!(expected.len() > 10_000);
        let memory = &mut DeviceMemory::new(queues, Some(sum), kernels);
        assert_eq!(find(memory, sums, 0, 0), Some(vec![]));
        assert_eq!([0, expected.len() - 1].map(|most| find(memory, sums, LEN, most)), [None, None]);
        assert!(find(memory, sums, LEN, expected.len()) == Some(expected), "{element}");
    }
}

/// Vectors that lie one after another in an arena: the terms, partial sums of them, and the sums.
#[derive(Debug)]
struct Tree {
    element: Type,
    terms: usize,
    /// Every vector's distance from alignment.
    skew: usize,
}

impl Tree {
    fn start(&self, vector: usize) -> usize {
        self.skew
            + vector * (COUNT * partial_bytes(self.element.bytes()) + 32).next_multiple_of(256)
    }

    /// Returns the undecided elements.
    fn run(&self, memory: &mut impl Certify, arena: *mut u8) -> Option<Vec<usize>> {
        let at = |vector| arena.wrapping_add(self.start(vector));
        let mut certify = |forms: Forms, vectors: &[usize], to| {
            let operands =
                Vec::from_iter(vectors.iter().map(|&it| Operand { data: at(it), merges: 0 }));
            let len = COUNT * forms.operand_bytes(self.element.bytes());
            // SAFETY: the vectors lie apart in the arena.
            unsafe { memory.certify(forms, &operands, at(to), len) }.unwrap();
        };
        let [all, first, second, merged, alone, sums] = std::array::from_fn(|it| self.terms + it);
        certify(FROM_TERMS, &Vec::from_iter(0..self.terms), all);
        certify(FROM_TERMS, &[0], first);
        certify(FROM_TERMS, &[self.terms / 2, self.terms - 1], second);
        certify(BETWEEN, &[all], merged);
        certify(BETWEEN, &[first, merged, second], merged);
        certify(TO_SUMS, &[all], alone);
        certify(TO_SUMS, &[second, merged, all, first, merged], sums);
        find(memory, at(sums), COUNT * self.element.bytes(), COUNT)
    }
}

fn sum(element: Type) -> Reduction<'static> {
    exact(element).unwrap().reduction().unwrap()
}

fn find(memory: &mut impl Certify, sums: *const u8, len: usize, most: usize) -> Option<Vec<usize>> {
    let mut found = vec![7];
    // SAFETY: the tests pass memory that they have allocated.
    unsafe { memory.find_undecided(sums, len, most, &mut found) }.unwrap().then_some(found)
}
