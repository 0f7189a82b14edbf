"""Times as people type them: `9am`, `tomorrow 14:30`, `Fri 17:00`, `5 Jan 2030 09:00`."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dateutil import parser
from dateutil.relativedelta import relativedelta

from agent_triggers.api.errors import InvalidError

_EXAMPLES = "write it like 09:00, tomorrow 9am or 2030-01-31 09:00"
_CLOCK = re.compile(r"\d:\d\d|\d ?[ap]\.?m|\d[Tt]\d\d", re.IGNORECASE)
_TIMES = re.compile(r"\d\d?(?::\d\d)+(?: ?[ap]\.?m)?|\d ?[ap]\.?m", re.IGNORECASE)
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)


def _no_abbreviations(name: str | None, offset: int | None) -> int | None:
    if name and name not in ("UTC", "GMT", "Z"):
        raise InvalidError(f"{name} means different zones in different places; use --timezone")
    return offset


def parse_moment(text: str, zone: ZoneInfo, now: datetime, *, need_clock: bool = True) -> datetime:
    """A naive wall time, or an aware one if the text has an offset. What is left out of the date
    is filled in with its next occurrence."""
    local = now.astimezone(zone).replace(tzinfo=None)
    words = re.sub(
        r"(?i)\b(12 ?)?noon\b", "12:00", re.sub(r"(?i)\b(12 ?)?midnight\b", "00:00", text[:100])
    )
    words = re.sub(r"(?<=\d)z\b", "Z", words)
    words = re.sub(r"(?i)(?<![\d.])(\d\d?)\.(\d\d)(?= ?[ap]\.?m)", r"\1:\2", words)
    # An offset needs a whole date before it, or 9:00-11:00 would pass for a time and an offset.
    rest = re.sub(r"(\d{4}-\d\d-\d\d.*\d) ?[+-](0\d|1[0-4]):?(\d\d)?\s*$", r"\1", words)
    day_word = re.search(r"(?i)\b(today|tomorrow)\b", words)
    today = local.replace(hour=0, minute=0, second=0, microsecond=0)
    if day_word:
        words = words.replace(day_word[0], "")
        today += timedelta(days=day_word[0].lower() == "tomorrow")
    if re.search(r"(?i)(UTC|GMT) ?[+-]", words):
        raise InvalidError(
            f"{text!r} is ambiguous; write the offset alone, as in 2030-01-31T09:00+02:00"
        )
    if len(_TIMES.findall(rest)) > 1 or len(_WEEKDAY.findall(rest)) > 1:
        raise InvalidError(f"{text!r} names more than one time; for several, use --cron")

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
    if moment.utcoffset() and rest == words:
        raise InvalidError(f"{text!r} is not one time; {_EXAMPLES}")
    if day_word or moment >= (now if moment.tzinfo else local):
        return moment
    # Whichever part follows the default was left out.
    other = read(today.replace(year=today.year + 4, month=today.month % 12 + 1, day=15))
    if other.year == moment.year:
        return moment
    if (other.month, other.day) == (moment.month, moment.day):
        return read(today.replace(year=today.year + 1, day=1))
    if (
        other.day == moment.day
        and not _WEEKDAY.search(words)
        and read(today.replace(day=14)).day == other.day
    ):
        months = (moment + relativedelta(months=ahead) for ahead in (1, 2))
        return next(each for each in months if each.day == moment.day)
    return moment + timedelta(days=7 if _WEEKDAY.search(words) else 1)
