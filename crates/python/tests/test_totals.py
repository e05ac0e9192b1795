from fractions import Fraction

import numpy as np
import pytest
from ringfold import Accumulator, Communicator, Terms

random = np.random.default_rng(7)
X, Y = (random.normal(size=(2, 2000)) * 2.0 ** random.integers(-40, 40, (2, 2000))).view(np.complex128)


def exact(a, b):
    return float(sum(Fraction(float(x)) * Fraction(float(y)) for x, y in zip(a, b, strict=True)))


SUM = complex(exact(X.real, [1] * 1000), exact(X.imag, [1] * 1000))
DOT = complex(exact(X.view(float), Y.view(float)), exact([*X.real, *X.imag], [*Y.imag, *-Y.real]))
NORM2 = exact(X.view(float), X.view(float))


@pytest.mark.parametrize("cuts", [[], [333], [0, 1, 999]])
def test_totals_are_rounded_once_on_any_split(on_ranks, library, cuts):
    def work(comm):
        x, y = (library[0](np.split(whole, cuts)[comm.rank]) for whole in (X, Y))
        sums = [Accumulator(), Accumulator(), Accumulator()]
        sums[0].add_slice(x), sums[1].add_products(x, y), sums[2].add_products(x, x)
        comm.merge(sums[:1]), comm.start.merge(sums[1:]).wait()
        merged = sums[0].round(complex), sums[1].round(np.complex128), sums[2].round()
        terms = [Terms.sum(x), Terms.dot(x, y), Terms.norm2(x)]
        requests = comm.start.sum(x), comm.start.dot(x, y), comm.start.norm2(x)
        listed = tuple(comm.totals(terms)), tuple(comm.start.totals(iter(terms)).wait())
        assert isinstance(listed[0][2], float) and comm.totals([]) == []
        return (comm.sum(x), comm.dot(x, y), comm.norm2(x)), merged, *listed, tuple(it.wait() for it in requests)

    assert on_ranks(len(cuts) + 1, work) == [((SUM, DOT, NORM2),) * 5] * (len(cuts) + 1)


def test_a_total_is_rounded_to_its_own_type(alone):
    terms = np.array([1, 2.0**-24, 2.0**-60], np.float32)
    assert alone.sum(terms) == 1 + 2.0**-23
    total = Accumulator()
    total.add_slice(terms[:2]), total.add_product(2.0**-30, 2.0**-30), total.merge(total), total.add(-1)
    assert (total.round(), total.round(terms.dtype), total.round("float16")) == (1 + 2.0**-23, 1 + 2.0**-23, 1)


def test_an_accumulator_is_out_of_reach_until_its_merge_has_delivered():
    first, second = Communicator.threads(2)
    a, b = Accumulator(), Accumulator()
    a.add(1), b.add(2)
    with pytest.raises(ValueError, match="in a merge"):
        first.merge([a, a])
    first.start.merge([a])
    for use in (a.round, lambda: a.add(100), lambda: b.merge(a)):
        with pytest.raises(ValueError, match="in a merge"):
            use()
    second.merge([b]), first.poll()
    assert a.round() == b.round() == 3
