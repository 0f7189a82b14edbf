import pytest

from tests.support.repository import Repository
from tests.support.tenant import Tenant


@pytest.fixture
def space():
    """A namespace of the test's own. Whatever happens in it, conditions must stay well formed."""
    tenant = Tenant.fresh("test")
    yield tenant
    try:
        print(tenant.kubectl("get", "agent-triggers,jobs,pods", "-o", "wide").stdout)
        tenant.check_conditions()
    finally:
        tenant.remove()


@pytest.fixture(params=["ClaudeCode", "Codex"])
def both(space, request):
    """The same namespace, once for each real agent program."""
    space.runtime = request.param
    return space


@pytest.fixture
def repository(space):
    return Repository(space.name)
