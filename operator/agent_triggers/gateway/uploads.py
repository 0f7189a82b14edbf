"""The part of the run API that reaches the archive: transcripts, and what a parked run saves."""

from aiohttp import web

from agent_triggers.api.protocol import LARGEST_CHUNK, LARGEST_SAVE, LARGEST_TRANSCRIPT
from agent_triggers.api.run import TriggerRun
from agent_triggers.archive.base import Archive
from agent_triggers.gateway.access import ATTEMPT, Access
from agent_triggers.policy.transcripts import chunk_name, saved_folder, transcript_folder

_NUMBER = "[0-9]{1,10}"


class Uploads:
    def __init__(self, access: Access, archive: Archive) -> None:
        self._access, self._archive = access, archive

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post(f"{ATTEMPT}/transcript/{{offset:{_NUMBER}}}", self.transcript),
            web.post(f"{ATTEMPT}/save/{{offset:{_NUMBER}}}", self.save),
            web.post(f"{ATTEMPT}/restore/{{attempt:{_NUMBER}}}/{{offset:{_NUMBER}}}", self.restore),
        ]

    async def transcript(self, request: web.Request) -> web.Response:
        """Needs no open claim: with a slow archive, the last chunks come after the result."""
        run, attempt = await self._access.attempt(request)
        folder = transcript_folder(*_address(run))
        return await self._put(request, folder, attempt.number, LARGEST_TRANSCRIPT)

    async def save(self, request: web.Request) -> web.Response:
        await self._access.open_claim(request)
        run, attempt = await self._access.attempt(request)
        return await self._put(
            request, saved_folder(*_address(run), attempt.number), 0, LARGEST_SAVE
        )

    async def _put(
        self, request: web.Request, folder: str, attempt: int, limit: int
    ) -> web.Response:
        offset, chunk = int(request.match_info["offset"]), await request.read()
        if offset + len(chunk) > limit:
            raise web.HTTPRequestEntityTooLarge(limit, offset + len(chunk))
        await self._archive.put(f"{folder}/{chunk_name(attempt, offset)}", chunk)
        return web.Response()

    async def restore(self, request: web.Request) -> web.Response:
        """One chunk of what an earlier attempt of the same run saved. An empty one is the end."""
        run = await self._access.claimed_run(await self._access.open_claim(request))
        folder = saved_folder(*_address(run), int(request.match_info["attempt"]))
        index = int(request.match_info["offset"]) // LARGEST_CHUNK
        entries = (await self._archive.files(folder))[index : index + 1]
        return web.Response(body=await self._archive.read([entry.path for entry in entries]))


def _address(run: TriggerRun) -> tuple[str, str, str]:
    return run.namespace, run.name, run.spec.transcript_key or ""
