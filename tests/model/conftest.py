import pytest


@pytest.fixture(autouse=True)
def one_thread():
    """Tensors this small gain nothing from threads, which stall when the machine is busy."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
