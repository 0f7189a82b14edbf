"""Prune finished runs, and remove the transcripts of runs that are gone."""

from datetime import datetime, timedelta

from agent_triggers.api import kinds, names
from agent_triggers.api.base import Key, Metadata
from agent_triggers.archive.base import Archive
from agent_triggers.controllers.context import Context
from agent_triggers.kube import clock
from agent_triggers.policy import transcripts
from agent_triggers.policy.history import surplus

EVERYWHERE: Key = ("", "")
_SWEEP_EVERY = timedelta(hours=1)
# Long enough for the garbage collector to have deleted a Trigger's runs.
_SWEEP_DELAY = timedelta(seconds=10)


class History:
    def __init__(self, context: Context, archive: Archive, installed_at: datetime) -> None:
        self._context, self._archive, self._installed_at = context, archive, installed_at

    async def prune(self, key: Key) -> None:
        kube, trigger = self._context.kube, self._context.cache.triggers.get(key)
        if trigger is None:
            return
        selector = f"{names.TRIGGER}={names.shorten(trigger.name)},{names.OUTCOME}"
        since = str(self._context.cache.runs.last_gone_version or 1)
        listing = kube.items(
            kinds.RUN, key[0], metadata_only=True, labelSelector=selector, resourceVersion=since
        )
        finished = [Metadata.model_validate(item["metadata"]) async for item in listing]
        passed = trigger.status.cursor.passed if trigger.status.cursor else None
        for run in surplus(finished, trigger.spec.run_history_limit, passed):
            await kube.delete(kinds.RUN, run.namespace, run.name, uid=run.uid)
            # A task of its own, so that an archive that is down holds up no pruning.
            self._context.chores.add(self._remove_transcript, (run.namespace, run.name))

    async def _remove_transcript(self, run: Key) -> None:
        if not await self._context.kube.get(kinds.RUN, *run):
            await self._archive.remove(transcripts.run_folder(*run))

    def sweep_soon(self, namespace: str) -> None:
        self._context.chores.add_at(self.sweep, (namespace, ""), clock.now() + _SWEEP_DELAY)

    async def sweep_everywhere(self, _: Key) -> None:
        for folder in await self._archive.folders(transcripts.ROOT):
            self._context.chores.add(self.sweep, (folder.rpartition("/")[2], ""))
        self._context.chores.add_at(self.sweep_everywhere, EVERYWHERE, clock.now() + _SWEEP_EVERY)

    async def sweep(self, key: Key) -> None:
        """Finished runs are not watched, so those that others delete are found by comparing."""
        namespace = key[0]
        # Folders first: a run always exists before its folder does.
        strays = set(await self._archive.folders(f"{transcripts.ROOT}/{namespace}"))
        if not strays:
            return
        async for run in self._context.kube.items(kinds.RUN, namespace, metadata_only=True):
            strays.discard(transcripts.run_folder(namespace, run["metadata"]["name"]))
        for folder in strays:
            # What an earlier installation wrote may belong to runs that are yet to be restored.
            written = (entry.modified for entry in await self._archive.files(folder))
            if min(written, default=0) >= self._installed_at.timestamp():
                await self._archive.remove(folder)
