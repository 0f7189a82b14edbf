"""The pod's side of the run API."""

import asyncio
import os
import ssl
import time
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

from agent_triggers.api.protocol import CLAIM_HEADER, TOKEN_DIR, Launch

_TIMEOUT = 10
_FIRST_WAIT, _LONGEST_WAIT = 0.05, 2.0


class RefusedError(Exception):
    """The gateway has said no, and will not change its mind."""


class UnavailableError(Exception):
    """The gateway has not answered, or cannot yet."""


class Gateway:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._tls = ssl.create_default_context(cadata=launch.certificate)
        self._nonce = os.urandom(16).hex()

    @property
    def token(self) -> str:
        return Path(TOKEN_DIR, "token").read_text()  # kubelet replaces it as it ages

    def _post(self, verb: str, body: bytes = b"") -> bytes:
        # A connection for each request, so that the next one can reach another replica.
        connection = HTTPSConnection(self._launch.gateway, timeout=_TIMEOUT, context=self._tls)
        headers = {"Authorization": f"Bearer {self.token}", CLAIM_HEADER: self._nonce}
        try:
            connection.request("POST", f"/v1/attempts/{self._launch.job}/{verb}", body, headers)
            response = connection.getresponse()
            answer = response.read()
        except (OSError, HTTPException) as error:
            raise UnavailableError(f"the gateway does not answer ({error})") from error
        finally:
            connection.close()
        if response.status < 300:
            return answer
        # An API server that has just restarted may fail to vouch for a good token.
        passing = response.status >= 500 or response.status == 401
        raise (UnavailableError if passing else RefusedError)(answer.decode(errors="replace"))

    def claim_or_exit(self, verb: str) -> tuple[bytes, float]:
        """The answer, and when it was asked for. The operator decides when to give up."""
        wait, complaint = _FIRST_WAIT, ""
        while True:
            asked_at = time.monotonic()
            try:
                return self._post(verb), asked_at
            except RefusedError as refusal:
                print(f"Starting nothing: {refusal}", flush=True)
                os._exit(0)
            except UnavailableError as error:
                if wait == _LONGEST_WAIT and complaint != (complaint := str(error)):
                    print(f"Waiting to start: {error}", flush=True)
            time.sleep(wait)
            wait = min(_LONGEST_WAIT, wait * 2)

    async def send(self, verb: str, body: bytes = b"", *, patience: float) -> bytes:
        """Keep trying for `patience` seconds."""
        wait, last = _FIRST_WAIT, "the gateway does not answer"
        try:
            async with asyncio.timeout(patience):
                while True:
                    try:
                        return await asyncio.to_thread(self._post, verb, body)
                    except UnavailableError as error:
                        last = str(error)
                    await asyncio.sleep(wait)
                    wait = min(_LONGEST_WAIT, wait * 2)
        except TimeoutError:
            raise UnavailableError(last) from None
