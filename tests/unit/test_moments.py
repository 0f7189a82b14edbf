import pytest

from agent_triggers.api.errors import InvalidError
from agent_triggers.policy.moments import parse_moment
from agent_triggers.policy.zones import zone_named
from tests.support.objects import NOON

BERLIN = zone_named("Europe/Berlin")  # where it is 13:00 on Monday 7 January 2030


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("14:30", "2030-01-07T14:30:00"),
        ("9am", "2030-01-08T09:00:00"),
        ("5 PM", "2030-01-07T17:00:00"),
        ("Tomorrow noon", "2030-01-08T12:00:00"),
        ("tomorrow at 14:00", "2030-01-08T14:00:00"),
        ("today 08:00", "2030-01-07T08:00:00"),
        ("tomorrow 12 noon", "2030-01-08T12:00:00"),
        ("9.30pm", "2030-01-07T21:30:00"),
        ("1st 9am", "2030-02-01T09:00:00"),
        ("15th 09:00", "2030-01-15T09:00:00"),
        ("fri 17:00", "2030-01-11T17:00:00"),
        ("Monday 9:00", "2030-01-14T09:00:00"),
        ("2030-02-01 09:00", "2030-02-01T09:00:00"),
        ("2030/02/01 09:00", "2030-02-01T09:00:00"),
        ("2030-02-01t09:00:00.5z", "2030-02-01T09:00:00+00:00"),
        ("2030-02-01T09:00+05:45", "2030-02-01T09:00:00+05:45"),
        ("1 Feb 2030 9:00 UTC", "2030-02-01T09:00:00+00:00"),
        ("Jan 2 9am", "2031-01-02T09:00:00"),
        ("31/01/2030 09:00", "2030-01-31T09:00:00"),
        ("2020-01-01 09:00", "2020-01-01T09:00:00"),
    ],
)
def test_reads_times_as_typed(text, expected):
    assert parse_moment(text, BERLIN, NOON).isoformat() == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("01/02/2030 09:00", "day/month or month/day"),
        ("1.2.2030 09:00", "day/month or month/day"),
        ("2030-02-01", "no time of day"),
        ("9", "no time of day"),
        ("9am EST", "different zones"),
        ("09:00 UTC+2", "write the offset alone"),
        ("2030-02-30 09:00", "not a time"),
        ("2030-13-01 09:00", "not a time"),
        ("mon-fri 9am", "more than one time"),
        ("9am and 5pm", "more than one time"),
        ("9:00-11:00", "more than one time"),
        ("9am-5", "not one time"),
        ("soon", "not a time"),
    ],
)
def test_refuses_what_it_would_have_to_guess(text, complaint):
    with pytest.raises(InvalidError, match=complaint):
        parse_moment(text, BERLIN, NOON)
