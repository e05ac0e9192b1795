import cupy
import pytest
import torch


def test_a_call_follows_the_work_in_the_current_stream(alone):
    with torch.cuda.stream(torch.cuda.Stream()):
        ones = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(200_000_000)
        assert alone.sum(ones.add_(1)) == 1000
    with cupy.cuda.Stream(non_blocking=True):
        square = cupy.ones((4096, 4096))
        assert alone.sum(square @ square @ square) == 4096.0**4


def test_bfloat16_and_registration(on_ranks):
    def work(comm):
        data = torch.tensor([256.0, 1.0, 1.0][comm.rank], dtype=torch.bfloat16, device="cuda")
        registration = comm.register(data)
        comm.all_reduce_in_place(data)
        comm.deregister(registration)
        return data.item()

    assert on_ranks(3, work, rule="exact") == [258.0] * 3


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (torch.ones(2, requires_grad=True), "detach"),
        (torch.ones(2, dtype=torch.complex64).conj(), "conjugate"),
        (torch.ones(2, dtype=torch.float8_e5m2), "8-bit"),
        (torch.ones(4, device="cuda")[::2], "not contiguous"),
        (cupy.ones((2, 3)).T, "not contiguous"),
    ],
)
def test_what_cannot_be_used_is_refused(alone, array, message):
    with pytest.raises((TypeError, ValueError), match=message):
        alone.sum(array)
