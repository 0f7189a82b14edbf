"""Time zones, and what a wall-clock time means on the nights when the clocks change."""

from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import resources
from zoneinfo import ZoneInfo

from agent_triggers.api.errors import InvalidError


@cache
def _names() -> dict[str, str]:
    listed = resources.files("tzdata").joinpath("zones").read_text()
    return {name.lower(): name for name in listed.split()}


def zone_named(text: str | None) -> ZoneInfo:
    """The zone from the bundled database, so that a laptop and the operator agree."""
    wanted = "_".join((text or "UTC").split()).lower()
    if wanted not in _names():
        cities = [name for key, name in _names().items() if key.endswith(f"/{wanted}")]
        hint = f"did you mean {cities[0]}?" if cities else "use an IANA name, such as Europe/Berlin"
        raise InvalidError(f"unknown time zone {text!r}; {hint}")
    return _load(_names()[wanted])


@cache
def _load(name: str) -> ZoneInfo:
    with resources.files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return ZoneInfo.from_file(file, key=name)


def instants(wall: datetime, zone: ZoneInfo, *, fixed: bool) -> list[datetime]:
    """When a naive wall time happens, in UTC, by the rule of Debian's cron.

    A fixed time happens once a day: at the end of a gap that swallows it, and on the first pass of
    an overlap. A wildcard time follows the clock, so it is lost in a gap and doubled in an overlap.
    """
    first, second = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    if first > second:
        return [_gap_end(second, first, zone)] if fixed else []
    return [first] if fixed or first == second else [first, second]


def _gap_end(before: datetime, after: datetime, zone: ZoneInfo) -> datetime:
    offset = before.astimezone(zone).utcoffset()
    while after - before > timedelta(seconds=1):
        middle = before + timedelta(seconds=(after - before).total_seconds() // 2)
        if middle.astimezone(zone).utcoffset() == offset:
            before = middle
        else:
            after = middle
    return after
