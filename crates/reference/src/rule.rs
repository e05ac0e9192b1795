//! The summation rules: which additions are made, on one element's terms.

/// An order of summation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// See [`ordered`].
    Ordered,
    /// See [`relay`].
    Relay,
    /// See [`exact`](crate::exact()).
    Exact,
}

impl Rule {
    /// The rule that goes by this name in ringfold's settings.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "ordered" => Some(Self::Ordered),
            "relay" => Some(Self::Relay),
            "exact" => Some(Self::Exact),
            _ => None,
        }
    }
}

/// Adds the terms of a row-major grid pairwise along each axis, the last axis first.
///
/// A line of terms splits at the largest power of two below its length, so seven are added as
/// `((0 + 1) + (2 + 3)) + ((4 + 5) + 6)`. `terms` holds one term a rank, and is overwritten.
pub fn ordered<T: Clone>(extents: &[usize], mut terms: &mut [T], add: impl Fn(T, T) -> T) -> T {
    for &extent in extents.iter().rev() {
        terms = collapse(terms, extent, |line| pairwise(line, &add));
    }
    terms[0].clone()
}

/// Adds the terms of element `index` of `count` around a ring along each axis, the last axis first.
///
/// A ring of k cuts the elements into chunks of `ceil(count / k)`, and adds chunk j up from
/// coordinate j onwards. The next axis cuts that chunk in turn. `terms` is as for [`ordered`].
pub fn relay<T: Clone>(
    extents: &[usize],
    mut terms: &mut [T],
    mut index: usize,
    mut count: usize,
    add: impl Fn(T, T) -> T,
) -> T {
    for &extent in extents.iter().rev() {
        let length = count.div_ceil(extent);
        let chunk = index / length;
        (index, count) = (index % length, length.min(count - chunk * length));
        terms = collapse(terms, extent, |line| {
            let onwards = line[chunk + 1..].iter().chain(&line[..chunk]);
            onwards.fold(line[chunk].clone(), |total, term| add(term.clone(), total))
        });
    }
    terms[0].clone()
}

fn pairwise<T: Clone>(terms: &[T], add: &impl Fn(T, T) -> T) -> T {
    if let [only] = terms {
        return only.clone();
    }
    let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
    add(pairwise(left, add), pairwise(right, add))
}

/// Removes a grid's last axis, by replacing each line of `extent` terms with its total.
fn collapse<T>(terms: &mut [T], extent: usize, total: impl Fn(&[T]) -> T) -> &mut [T] {
    let lines = terms.len() / extent;
    for line in 0..lines {
        terms[line] = total(&terms[line * extent..][..extent]);
    }
    &mut terms[..lines]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranks(extents: &[usize]) -> Vec<String> {
        (0..extents.iter().product()).map(|rank: usize| rank.to_string()).collect()
    }

    fn add(left: String, right: String) -> String {
        format!("({left}+{right})")
    }

    #[test]
    fn ordered_trees() {
        let tree = |extents: &[usize]| ordered(extents, &mut ranks(extents), add);
        assert_eq!(tree(&[]), "0");
        assert_eq!(tree(&[7]), "(((0+1)+(2+3))+((4+5)+6))");
        assert_eq!(tree(&[2, 3]), "(((0+1)+2)+((3+4)+5))");
        assert_eq!(tree(&[3, 1, 2]), "(((0+1)+(2+3))+(4+5))");
    }

    #[test]
    fn relay_starts_each_chunk_at_its_own_coordinate() {
        let tree = |index| relay(&[3], &mut ranks(&[3]), index, 5, add);
        let [first, second, third] = ["(2+(1+0))", "(0+(2+1))", "(1+(0+2))"];
        assert_eq!([0, 1, 2, 3, 4].map(tree), [first, first, second, second, third]);
    }

    #[test]
    fn relay_cuts_a_short_last_chunk_by_its_own_length() {
        // Seven elements are cut 4 + 3, and those 2 + 2 + 0 and 1 + 1 + 1.
        let tree = |index| relay(&[3, 2], &mut ranks(&[3, 2]), index, 7, add);
        assert_eq!(tree(3), "((1+0)+((5+4)+(3+2)))");
        assert_eq!(tree(6), "((2+3)+((0+1)+(4+5)))");
    }
}
