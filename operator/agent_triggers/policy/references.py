"""Whether what a Trigger depends on is there: its Agent, its Workspace, and their Secrets."""

from collections.abc import Collection, Mapping

from agent_triggers.api.agent import Agent, AgentSpec
from agent_triggers.api.settings import RunSettings
from agent_triggers.api.workspace import Git, Workspace
from agent_triggers.policy.conditions import Health, stalled

ACCOUNT_KEY = "api-key"

# The keys of each Secret that was looked for, or None where it does not exist.
SecretKeys = Mapping[str, Collection[str] | None]


def reference_problem(
    settings: RunSettings, agent: Agent | None, workspace: Workspace | None
) -> Health | None:
    if agent is None:
        fix = f"make it with: kubectl trigger agent add {settings.agent}"
        return stalled("AgentNotFound", f"Agent {settings.agent!r} does not exist; {fix}")
    if settings.workspace_ref and workspace is None:
        name = settings.workspace_ref.name
        fix = f"make it with: kubectl trigger workspace add {name} URL"
        return stalled("WorkspaceNotFound", f"Workspace {name!r} does not exist; {fix}")
    return _inherited(agent) or (_inherited(workspace) if workspace else None)


def _inherited(source: Agent | Workspace) -> Health | None:
    label = f"{source.KIND.name} {source.name!r}"
    if source.status.observed_generation != source.metadata.generation:
        return Health("Reconciling", "Progressing", f"{label} is being checked")
    stall = source.status.condition("Stalled")
    return stalled(stall.reason, f"{label}: {stall.message}") if stall else None


def agent_secrets(spec: AgentSpec) -> set[str]:
    return {account.secret_ref.name for account in spec.accounts or []} | {
        variable.secret.name for variable in spec.env if variable.secret
    }


def account_keys(spec: AgentSpec, secrets: SecretKeys) -> dict[str, str]:
    chosen = {}
    for reference in (account.secret_ref for account in spec.accounts or []):
        keys = list(secrets[reference.name] or [])
        chosen[reference.name] = reference.key or (keys[0] if len(keys) == 1 else ACCOUNT_KEY)
    return chosen


def agent_problem(spec: AgentSpec, secrets: SecretKeys) -> Health | None:
    needed = list(account_keys(spec, secrets).items())
    needed += [
        (v.secret.name, v.secret.key) for v in spec.env if v.secret and not v.secret.optional
    ]
    return _first_missing(needed, secrets)


def git_problem(git: Git, secrets: SecretKeys) -> Health | None:
    if git.secret_ref is None:
        if git.over_ssh:
            fix = "set git.secretRef to a Secret with ssh-privatekey and known_hosts"
            return stalled("SecretNotFound", f"an SSH address needs a key; {fix}")
        return None
    name = git.secret_ref.name
    # `password` is what a Secret of type kubernetes.io/basic-auth calls it.
    token = "password" if "password" in (secrets[name] or ()) else "token"
    keys = ["ssh-privatekey", "known_hosts"] if git.over_ssh else [token]
    return _first_missing([(name, key) for key in keys], secrets)


def _first_missing(needed: list[tuple[str, str]], secrets: SecretKeys) -> Health | None:
    for name, key in needed:
        keys = secrets[name]
        if keys is None:
            return stalled("SecretNotFound", f"Secret {name!r} does not exist")
        if key not in keys:
            has = ", ".join(sorted(keys)[:10]) or "none"
            return stalled(
                "SecretKeyNotFound", f"Secret {name!r} has no key {key!r} (it has {has})"
            )
    return None
