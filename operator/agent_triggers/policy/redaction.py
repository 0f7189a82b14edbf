"""Take known credentials out of text before it leaves the pod."""

import base64
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

MASK = "[redacted]"
# Masking a shorter value, such as "true", would garble the text and give the value away.
SHORTEST = 6


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms(secret.strip())}
        if forms - self._forms:
            self._forms |= forms
            longest_first = sorted(self._forms, key=len, reverse=True)
            self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def within(self, value: Any) -> Any:
        """JSON data with its strings masked, so that it is still JSON."""
        if isinstance(value, dict):
            return {self(key): self.within(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.within, value))
        return self(value) if isinstance(value, str) else value


def _forms(secret: str) -> set[str]:
    """The value as it is and as programs commonly print it. Output is read a line at a time, so
    each long line of a key file counts by itself."""
    if len(secret) < SHORTEST:
        return set()
    raw = secret.encode(errors="surrogateescape")
    whole_groups = base64.b64encode(raw[: len(raw) // 3 * 3]).decode()
    lines = {line.strip() for line in secret.splitlines() if len(line.strip()) >= 16}
    in_json = {json.dumps(secret, ensure_ascii=plain)[1:-1] for plain in (True, False)}
    return {secret, *in_json, quote(raw, safe=""), whole_groups} | lines
