"""Times as people type them: `9am`, `tomorrow 14:30`, `Fri 17:00`, `5 Jan 2030 09:00`."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil import parser

from agent_triggers.api.errors import InvalidError

_EXAMPLES = "write it like 09:00, tomorrow 9am or 2030-01-31 09:00"
_CLOCK = re.compile(r"\d:\d\d|\d ?[ap]\.?m|\d[Tt]\d\d", re.IGNORECASE)
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)


def _no_abbreviations(name: str | None, offset: int | None) -> int | None:
    if name and name not in ("UTC", "GMT", "Z"):
        raise InvalidError(f"{name} means different zones in different places; use --timezone")
    return offset


def parse_moment(text: str, zone: ZoneInfo, now: datetime, *, need_clock: bool = True) -> datetime:
    """A naive wall time, or an aware one if the text has an offset. What is left out of the date
    is filled in with its next occurrence."""
    local = now.astimezone(zone).replace(tzinfo=None)
    words = re.sub(r"(?i)\bnoon\b", "12:00", re.sub(r"(?i)\bmidnight\b", "00:00", text[:100]))
    words = re.sub(r"(?<=\d)z\b", "Z", words)
    day_word = re.search(r"(?i)\b(today|tomorrow)\b", words)
    today = local.replace(hour=0, minute=0, second=0, microsecond=0)
    if day_word:
        words = words.replace(day_word[0], "")
        today += timedelta(days=day_word[0].lower() == "tomorrow")
    if re.search(r"(?i)(UTC|GMT) ?[+-]", words):
        raise InvalidError(f"{text!r} is ambiguous; write the offset alone, as in 09:00+02:00")

    def read(default: datetime, *, dayfirst: bool = False) -> datetime:
        try:
            moment = parser.parse(
                words, default=default, dayfirst=dayfirst, tzinfos=_no_abbreviations
            )
            moment.utcoffset()
        except InvalidError:
            raise
        except (ValueError, OverflowError):
            raise InvalidError(f"{text!r} is not a time; {_EXAMPLES}") from None
        return moment.replace(microsecond=0)

    moment = read(today)
    if need_clock and not _CLOCK.search(words):
        raise InvalidError(f"{text!r} has no time of day; {_EXAMPLES}")
    if not re.search(r"\d{4}[-/.]?\d", words) and read(today, dayfirst=True) != moment:
        raise InvalidError(f"{text!r} could be day/month or month/day; write it as YYYY-MM-DD")
    if day_word or moment >= (now if moment.tzinfo else local):
        return moment
    # Whichever part follows the default was left out.
    other = read(today.replace(year=today.year + 4, month=today.month % 12 + 1, day=15))
    if other.year == moment.year:
        return moment
    if (other.month, other.day) == (moment.month, moment.day):
        return read(today.replace(year=today.year + 1, day=1))
    return moment + timedelta(days=7 if _WEEKDAY.search(words) else 1)
