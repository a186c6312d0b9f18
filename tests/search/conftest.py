import pytest

from tprog.progress import Monitor
from tprog.search.compilation import compile_kernels


@pytest.fixture(autouse=True, scope="package")
def _compiled():
    """So that no test's time limit is spent on compiling."""
    compile_kernels(Monitor())
