"""Check the service accounts that an Agent names."""

from agent_triggers.api import kinds
from agent_triggers.api.agent import Agent
from agent_triggers.kube.api import Kube
from agent_triggers.policy import rights
from agent_triggers.policy.conditions import Health, stalled


async def service_account_problem(kube: Kube, agent: Agent) -> Health | None:
    read_only = agent.spec.read_only_service_account_name
    for name in filter(None, (agent.spec.service_account_name, read_only)):
        if not await kube.get(kinds.SERVICE_ACCOUNT, agent.namespace, name):
            return stalled("ServiceAccountNotFound", f"ServiceAccount {name!r} does not exist")
    if read_only and (excess := await _excess(kube, agent.namespace, read_only)):
        message = f"readOnlyServiceAccountName {read_only!r} can {excess}"
        return stalled("ServiceAccountCanWrite", message)
    return None


async def _excess(kube: Kube, namespace: str, account: str) -> str | None:
    """Bindings are read in every namespace: an access review would answer only what it is asked."""
    for kind in (kinds.CLUSTER_ROLE_BINDING, kinds.ROLE_BINDING):
        async for binding in kube.items(kind, None):
            if not rights.binds(binding, namespace, account):
                continue
            home, wanted = binding["metadata"].get("namespace"), binding["roleRef"]
            role, scope = (
                (kinds.ROLE, home) if wanted["kind"] == "Role" else (kinds.CLUSTER_ROLE, None)
            )
            if excess := rights.excess(await kube.get(role, scope, wanted["name"]) or {}):
                name = "/".join(filter(None, (home, binding["metadata"]["name"])))
                return f"{excess}, through {kind.name} {name}"
    return None
