import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_triggers.api.errors import InvalidError
from agent_triggers.api.trigger import When
from agent_triggers.policy.cron import parse_cron
from agent_triggers.policy.schedules import build_schedule, describe, upcoming
from agent_triggers.policy.zones import zone_named
from tests.support.objects import NOON, at

CASES = json.loads((Path(__file__).parent / "cases/cron.json").read_text())
MINUTE = timedelta(minutes=1)


def firings(after, count=3, **when):
    slots = upcoming(build_schedule(When(**when), NOON), datetime.fromisoformat(after), count)
    return [f"{slot:%Y-%m-%dT%H:%M:%SZ}" for slot in slots]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_cron_cases(case):
    when = {"cron": case["cron"], "timezone": case["timezone"]}
    if case.get("error"):
        with pytest.raises(InvalidError):
            build_schedule(When(**when), NOON)
    else:
        assert firings(case["after"], **when) == case["next"]


@pytest.mark.parametrize(
    ("cron", "days"),
    [
        ("0 0 * * L5", ["01-25", "02-22", "03-29"]),
        ("0 0 * * 5L", ["01-25", "02-22", "03-29"]),
        ("0 0 * * Fri#5", ["03-29", "05-31", "08-30"]),
        ("0 0 * * 1#1,5", ["01-11", "01-18", "01-25"]),
        ("0 0 15,L * *", ["01-15", "01-31", "02-15"]),
        ("0 0 * * sat-sun", ["01-12", "01-13", "01-19"]),
        ("0 0 * * 1/2", ["01-09", "01-11", "01-14"]),
        (" 0\t0  1 March * ", ["03-01", "03-01", "03-01"]),
        ("@MONTHLY", ["02-01", "03-01", "04-01"]),
    ],
)
def test_cron_extensions_and_spellings(cron, days):
    assert [slot[5:10] for slot in firings(NOON.isoformat(), cron=cron)] == days


@pytest.mark.parametrize(
    ("cron", "complaint"),
    [
        ("R * * * *", "minute must be 0 to 59"),
        ("0 0 15W * *", "day of the month"),
        ("0 0 ? * *", "day of the month"),
        ("0 0 9 * * *", "5 fields"),
        ("0 22-2 * * *", "runs backwards"),
        ("0 9 13 * 5#2", "# cannot be combined"),
        ("0 9 */2 * 1", "crons disagree"),
        ("0 0 31 4,6 *", "never fire"),
    ],
)
def test_cron_that_is_unsafe_or_ambiguous_is_refused(cron, complaint):
    with pytest.raises(InvalidError, match=complaint):
        parse_cron(cron)


@given(st.lists(st.text("0123456789*/,-#Lmon", min_size=1, max_size=4), min_size=5, max_size=5))
def test_any_cron_fires_or_is_refused(fields):
    try:
        schedule = build_schedule(When(cron=" ".join(fields)), NOON)
    except InvalidError as error:
        assert str(error).startswith("when.cron: ")
    else:
        assert schedule.next_after(NOON) > NOON


@pytest.mark.parametrize("name", ["", "America", "../etc/passwd", "Mars/Olympus_Mons"])
def test_a_bad_zone_is_one_kind_of_error(name):
    with pytest.raises(InvalidError, match="unknown time zone"):
        zone_named(name or " ")


def test_zones_are_read_as_typed():
    assert zone_named(" america/new york ").key == "America/New_York"
    with pytest.raises(InvalidError, match="did you mean Europe/Berlin"):
        zone_named("Berlin")


@pytest.mark.parametrize(
    ("recurrence", "start", "expected"),
    [
        ("hourly", "2030-11-03T00:30:15", ["11-03T04:30:15", "11-03T05:30:15", "11-03T06:30:15"]),
        ("daily", "2030-03-09T02:30", ["03-09T07:30:00", "03-10T07:00:00", "03-11T06:30:00"]),
        ("daily", "2030-03-10T02:30", ["03-10T07:00:00", "03-11T06:30:00", "03-12T06:30:00"]),
        ("daily", "2030-11-02T01:30", ["11-02T05:30:00", "11-03T05:30:00", "11-04T06:30:00"]),
        ("weekdays", "2030-01-12T09:00", ["01-14T14:00:00", "01-15T14:00:00", "01-16T14:00:00"]),
        ("weekly", "2030-03-03T14:00:00Z", ["03-03T14:00:00", "03-10T13:00:00", "03-17T13:00:00"]),
        ("monthly", "2030-01-31 09:00", ["01-31T14:00:00", "03-31T13:00:00", "05-31T13:00:00"]),
    ],
)
def test_recurrences_keep_the_wall_clock(recurrence, start, expected):
    slots = firings(NOON.isoformat(), at=start, recurrence=recurrence, timezone="America/New_York")
    assert [slot[5:-1] for slot in slots] == expected


def test_after_or_at_sets_the_first_run_of_an_interval():
    def first_two(**when):
        return upcoming(build_schedule(When(every="1d", **when), NOON), NOON, 2)

    assert first_two() == [at(days=1), at(days=2)]
    assert first_two(after="1h") == [at(hours=1), at(days=1, hours=1)]
    assert first_two(at="2001-01-01T09:00") == [at(hours=21), at(hours=45)]


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ({"after": "90 min"}, "once after 1h30m"),
        ({"at": "2030-01-01T08:00Z", "timezone": "Europe/Berlin"}, "once at 2030-01-01 09:00 (Europe/Berlin)"),
        ({"at": "2030-01-07T09:00", "recurrence": "weekly"}, "weekly on Monday at 09:00 (UTC)"),
    ],
)  # fmt: skip
def test_schedules_in_words(when, words):
    assert describe(When(**when)) == words


def by_the_minute(minutes, hours, zone, start, end, *, fixed):
    """Debian cron's rule, by walking every UTC minute."""
    slots, moment, latest = [], start, None
    while moment <= end:
        wall = moment.astimezone(zone).replace(tzinfo=None)
        if fixed and latest is not None:
            walls = [latest + MINUTE * n for n in range(1, (wall - latest) // MINUTE + 1)]
        else:
            walls = [wall]
        if any(each.minute in minutes and each.hour in hours for each in walls):
            slots.append(moment)
        moment, latest = moment + MINUTE, max(wall, latest or wall)
    return slots


CHANGES = [
    ("America/New_York", "2027-03-14T07:00Z"),
    ("America/New_York", "2027-11-07T06:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30Z"),
    ("America/Santiago", "2027-04-04T03:00Z"),  # back from midnight
    ("America/Santiago", "2027-09-05T04:00Z"),  # forward from midnight
    ("America/Havana", "2027-11-07T05:00Z"),  # back to midnight
    ("America/Nuuk", "2027-03-28T01:00Z"),  # forward to midnight
    ("Pacific/Apia", "2011-12-30T10:00Z"),  # a whole day is left out
]


@settings(max_examples=120)
@given(
    st.sampled_from(CHANGES),
    st.none() | st.sets(st.sampled_from([0, 15, 30, 59]), min_size=1),
    st.none() | st.sets(st.sampled_from([0, 1, 2, 3, 23]), min_size=1),
    st.integers(-7200, 7200),
)
def test_around_clock_changes_slots_and_their_count_match_a_walk(change, minutes, hours, shift):
    zone, moment = change[0], datetime.fromisoformat(change[1])
    fields = [",".join(map(str, each)) if each else "*" for each in (minutes, hours)]
    schedule = build_schedule(When(cron=" ".join(fields) + " * * *", timezone=zone), NOON)
    after, until = moment + timedelta(seconds=shift), moment + timedelta(hours=26)
    walked = by_the_minute(
        minutes or range(60),
        hours or range(24),
        zone_named(zone),
        moment - timedelta(hours=4),
        until,
        fixed=bool(minutes and hours),
    )
    expected = [slot for slot in walked if slot > after]

    assert upcoming(schedule, after, len(expected[:130])) == expected[:130]
    span = schedule.span(after, until)
    found = (span.first, span.last, span.count) if span else None
    assert found == ((expected[0], expected[-1], len(expected)) if expected else None)


def test_a_year_of_minutes_is_counted_exactly():
    schedule = build_schedule(When(cron="* * * * *", timezone="Europe/Berlin"), NOON)
    start = datetime(2030, 1, 1, tzinfo=UTC)
    assert schedule.span(start, start + timedelta(days=365)).count == 365 * 1440
