import pytest

from support.recorded_sandbox import recorded_sandbox


@pytest.fixture(scope="module")
def replayed_sandbox():
    with recorded_sandbox():
        yield
