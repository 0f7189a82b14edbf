"""These tests stop, crash or reinstall the operator, so they run one at a time."""

import pytest

from testbed import faults


@pytest.fixture(autouse=True)
def whole_operator():
    faults.await_operator()


@pytest.fixture
def reinstall():
    """Upgrade the chart with further helm flags, and put it back afterwards."""

    def upgrade(*flags):
        faults.hack("up", *flags)
        faults.await_operator()

    yield upgrade
    upgrade()
