from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ringfold import Communicator


class Foreign:
    """An array that speaks only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def libraries(name):
    """How to make one of a library's arrays from NumPy's, and the other way round."""
    if name == "numpy":
        return np.array, np.asarray
    if name == "dlpack":
        return lambda array: Foreign(np.array(array)), lambda foreign: foreign.array
    if name == "cupy":
        import cupy

        return cupy.array, cupy.asnumpy
    import torch

    device = name.removeprefix("torch-")
    return lambda array: torch.tensor(array, device=device), lambda tensor: tensor.cpu().numpy()


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="also test CuPy's and PyTorch's arrays")


def pytest_ignore_collect(collection_path, config):
    return collection_path.name == "test_gpu.py" and not config.getoption("--gpu") or None


def pytest_generate_tests(metafunc):
    if "library" in metafunc.fixturenames:
        names = ["numpy", "dlpack"] + ["cupy", "torch-cpu", "torch-cuda"] * metafunc.config.getoption("--gpu")
        metafunc.parametrize("library", [libraries(name) for name in names], ids=names)


@pytest.fixture
def on_ranks():
    """Runs a function on so many threads, each with its communicator, and gives their results."""

    def run(ranks, work, **settings):
        def member(comm):
            with comm:
                return work(comm)

        with ThreadPoolExecutor(ranks) as pool:
            return list(pool.map(member, Communicator.threads(ranks, timeout=60, **settings)))

    return run


@pytest.fixture
def alone():
    return Communicator.threads(1)[0]
