"""The Job for one attempt. Everything that a run's pod may do is decided here."""

from dataclasses import dataclass
from datetime import timedelta

from agent_triggers.api import kinds, names
from agent_triggers.api.agent import Agent, Resources
from agent_triggers.api.builtin import AGENT_CONTAINER
from agent_triggers.api.config import Config
from agent_triggers.api.durations import parse_duration
from agent_triggers.api.kinds import Json
from agent_triggers.api.protocol import (
    AUDIENCE,
    GIT_SECRET_DIR,
    LAUNCH_VARIABLE,
    PROJECT_DIR,
    STATE_DIR,
    TOKEN_DIR,
    VOLUME_DIR,
    Checkout,
    Launch,
    encode,
)
from agent_triggers.api.run import RunSpec
from agent_triggers.api.settings import RunSettings
from agent_triggers.api.workspace import Workspace
from agent_triggers.policy.quantities import merged_resources

USER = 1000
HOME = "/home/agent"
# Time for the runner to stop its agent and hand in a result before the Job's deadline does it.
BACKSTOP = timedelta(seconds=90)

# A precheck gets the Agent's variables, less those that open a model.
_MODEL_CREDENTIALS = ("ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_", "AWS_BEARER_TOKEN_BEDROCK")


@dataclass(frozen=True)
class Order:
    """All that a Job is built from."""

    namespace: str
    run: str
    spec: RunSpec
    attempt: int
    owner: Json
    agent: Agent
    workspace: Workspace | None
    checkout: Checkout | None

    @property
    def settings(self) -> RunSettings:
        assert self.spec.settings
        return self.spec.settings

    @property
    def job(self) -> str:
        return names.job_name(self.run, self.attempt)


def job_manifest(order: Order, config: Config, certificate: str) -> Json:
    settings = order.settings
    labels = {
        "app.kubernetes.io/managed-by": names.PRODUCT,
        names.TRIGGER: names.shorten(order.spec.trigger_ref.name),
        names.RUN: names.shorten(order.run),
    }
    if order.workspace:
        labels[names.WORKSPACE] = names.shorten(order.workspace.name)
    annotations = {names.RUN: order.run}
    check = None if order.attempt else settings.precheck
    runtime = parse_duration(check.timeout if check else settings.limits.max_runtime)
    deadline = parse_duration(settings.limits.start_deadline) + runtime + BACKSTOP
    metadata = {
        "name": order.job,
        "namespace": order.namespace,
        "labels": labels,
        "annotations": annotations | {names.TRIGGER_VERSION: str(order.spec.trigger_version)},
        "ownerReferences": [order.owner],
    }
    template = {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": _pod(order, config, certificate),
    }
    spec = {
        "backoffLimit": 0,  # retries are the run's, where they are counted and explained
        "activeDeadlineSeconds": int(deadline.total_seconds()),
        "template": template,
    }
    return kinds.JOB.manifest(metadata, spec=spec)


def _pod(order: Order, config: Config, certificate: str) -> Json:
    token = {
        "serviceAccountToken": {"audience": AUDIENCE, "expirationSeconds": 3600, "path": "token"}
    }
    pod: Json = {
        "restartPolicy": "Never",
        "serviceAccountName": names.READ_ONLY_ACCOUNT,
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER,
            "runAsGroup": USER,
            "fsGroup": USER,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [_agent_container(order, config, certificate)],
        "volumes": [
            {"name": "gateway-token", "projected": {"sources": [token]}},
            *({"name": name, "emptyDir": {}} for name in ("tmp", "home", "state")),
            _project_volume(order.workspace),
        ],
    }
    if order.workspace and order.checkout:
        _prepare_workspace(pod, order, order.workspace, config)
    return pod


def _container(name: str, module: str, order: Order, config: Config) -> Json:
    defaults = config.runs.resources
    overrides = order.agent.spec.resources or Resources()
    if order.attempt == 0 and name == AGENT_CONTAINER:
        defaults, overrides = config.runs.precheck_resources, Resources()
    return {
        "name": name,
        "image": order.agent.spec.image or config.agent_image,
        "imagePullPolicy": None if order.agent.spec.image else config.image_pull_policy,
        # -I keeps the project directory and PYTHON* variables out of the runner's own imports.
        "command": ["tini", "--", "/opt/agent-triggers/bin/python", "-I", "-m", module],
        "resources": merged_resources(defaults, overrides).dump(),
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }


def _agent_container(order: Order, config: Config, certificate: str) -> Json:
    agent, checking = order.agent.spec, order.attempt == 0
    env = [v.dump() for v in agent.env if not (checking and v.name.startswith(_MODEL_CREDENTIALS))]
    for account in [] if checking else agent.accounts or []:
        secret = account.secret_ref.name
        key = {"name": secret, "key": order.agent.status.account_keys[secret]}
        env.append({"name": "ANTHROPIC_API_KEY", "valueFrom": {"secretKeyRef": key}})
    launch = Launch(
        gateway=config.gateway_host,
        certificate=certificate,
        job=order.job,
        runtime="Precheck" if checking else agent.runtime,
        command=agent.command or [],
        model=agent.model,
        secret_variables=[v["name"] for v in env if "secretKeyRef" in v.get("valueFrom", {})],
        branch=order.checkout.branch if order.checkout else None,
    )
    return _container(AGENT_CONTAINER, "agent_triggers.runner", order, config) | {
        "workingDir": PROJECT_DIR,
        "env": [{"name": "HOME", "value": HOME}, *env, _launch_variable(encode(launch))],
        "volumeMounts": [
            _mount("gateway-token", TOKEN_DIR, writable=False),
            _mount("tmp", "/tmp"),
            _mount("home", HOME),
            _mount("state", STATE_DIR),
            *_project_mounts(order),
        ],
    }


def _launch_variable(text: str) -> Json:
    # kubelet would expand $(NAME) and collapse $$ in a value.
    return {"name": LAUNCH_VARIABLE, "value": text.replace("$", "\\u0024")}


def _mount(volume: str, path: str, part: str | None = None, *, writable: bool = True) -> Json:
    return {"name": volume, "mountPath": path, "subPath": part, "readOnly": not writable}


def _part(part: str, *, writable: bool = True) -> Json:
    return _mount("project", f"{VOLUME_DIR}/{part}", part, writable=writable)


def _project_volume(workspace: Workspace | None) -> Json:
    if workspace is None or workspace.spec.ephemeral:
        return {"name": "project", "emptyDir": {}}
    claim = {"claimName": names.volume_name(workspace.name)}
    return {"name": "project", "persistentVolumeClaim": claim}


def _project_mounts(order: Order) -> list[Json]:
    """The agent sees its own checkout and, read-only, the objects that it borrows. No more."""
    writable = order.settings.writes and order.attempt > 0
    if order.checkout is None:
        return [_mount("project", PROJECT_DIR, writable=writable)]
    part = f"worktrees/{order.checkout.folder}/tree" if order.checkout.branch else "root"
    return [
        _mount("project", PROJECT_DIR, part, writable=writable),
        _part("mirror", writable=False),
    ]


def _prepare_workspace(pod: Json, order: Order, workspace: Workspace, config: Config) -> None:
    """Two steps, so that the one with the credential mounts nothing that an agent can write, and
    the one that touches the agents' checkouts can write nothing that the first one reads."""
    assert order.checkout
    env = [_launch_variable(encode(order.checkout))]
    mounts = {
        "fetch": [_part("mirror"), _mount("fetch-tmp", "/tmp")],
        "checkout": [
            _part("mirror", writable=False),
            _part("root"),
            _part("worktrees"),
            _mount("tmp", "/tmp"),
        ],
    }
    # Memory that no other container mounts, because the SSH key is copied there.
    pod["volumes"].append({"name": "fetch-tmp", "emptyDir": {"medium": "Memory"}})
    if secret := workspace.spec.git.secret_ref:
        pod["volumes"].append({"name": "git-secret", "secret": {"secretName": secret.name}})
        mounts["fetch"].append(_mount("git-secret", GIT_SECRET_DIR, writable=False))
    pod["initContainers"] = [
        _container(step, f"agent_triggers.runner.workspace.{step}", order, config)
        | {"env": env, "volumeMounts": own}
        for step, own in mounts.items()
    ]
    if not workspace.spec.ephemeral and workspace.spec.volume.access_mode == "ReadWriteOnce":
        # The scheduler lets the first such pod go anywhere, since it matches its own term.
        sharers = {"matchLabels": {names.WORKSPACE: names.shorten(workspace.name)}}
        term = {"labelSelector": sharers, "topologyKey": "kubernetes.io/hostname"}
        pod["affinity"] = {
            "podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
        }
