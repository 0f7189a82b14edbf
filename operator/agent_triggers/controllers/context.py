"""What the reconcilers of one term of leadership share."""

from collections import defaultdict

from agent_triggers.api import names
from agent_triggers.api.agent import Agent
from agent_triggers.api.base import Key
from agent_triggers.api.config import Config
from agent_triggers.api.settings import RunSettings
from agent_triggers.api.workspace import Workspace
from agent_triggers.controllers.namespaces import NamespaceSetup
from agent_triggers.kube.api import Kube
from agent_triggers.kube.cache import Cache
from agent_triggers.kube.events import Events
from agent_triggers.kube.queues import DueQueue, WorkQueue
from agent_triggers.policy.capacity import Capacity, limit_from
from agent_triggers.policy.conditions import Health, stalled
from agent_triggers.policy.references import reference_problem


class Context:
    def __init__(self, config: Config, certificate: str, kube: Kube, cache: Cache) -> None:
        self.config, self.certificate, self.kube, self.cache = config, certificate, kube, cache
        self.due = DueQueue()
        # Only a Job's creation must follow its slot at once. Every other write waits behind those.
        self.firings = WorkQueue(self.due, workers=16)
        self.work = WorkQueue(self.due, workers=12, yields_to=self.firings)
        self.chores = WorkQueue(self.due, workers=3, yields_to=self.firings)
        self.events = Events(kube)
        self.setup = NamespaceSetup(kube, cache)
        self.capacity: defaultdict[str, Capacity] = defaultdict(Capacity)
        # Runs whose Job has gone ahead of them, by Trigger and all together.
        self.early: defaultdict[Key, set[Key]] = defaultdict(set)
        self.unrecorded: set[Key] = set()

    def references(
        self, namespace: str, settings: RunSettings
    ) -> tuple[Agent | None, Workspace | None]:
        reference = settings.workspace_ref
        workspace = self.cache.workspaces.get((namespace, reference.name)) if reference else None
        return self.cache.agents.get((namespace, settings.agent)), workspace

    def exclusion(self, namespace: str) -> Health | None:
        if namespace not in self.config.excluded_namespaces:
            return None
        message = f"Nothing runs in {namespace}; use another namespace, or see excludedNamespaces"
        return stalled("NamespaceExcluded", message)

    def problem(self, namespace: str, settings: RunSettings) -> Health | None:
        """Why a run with these settings could not start."""
        return self.exclusion(namespace) or reference_problem(
            settings, *self.references(namespace, settings)
        )

    def run_limit(self, name: str) -> int:
        namespace = self.cache.namespaces.get(("", name))
        override = (
            namespace.metadata.annotations.get(names.MAX_CONCURRENT_RUNS) if namespace else ""
        )
        return limit_from(override, self.config.runs.max_concurrent)

    def is_closing(self, name: str) -> bool:
        """Nothing can be created in a namespace that is being deleted."""
        namespace = self.cache.namespaces.get(("", name))
        return bool(namespace and namespace.metadata.deletion_timestamp)
