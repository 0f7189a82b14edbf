from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_triggers.api.durations import LONGEST, format_duration, parse_duration
from agent_triggers.api.errors import InvalidError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("1h30m", 5400),
        ("7d", 604800),
        ("2w", 1209600),
        ("1.5h", 5400),
        (" 1H 30m ", 5400),
        ("2 Weeks", 1209600),
        ("1 hour 5 MINS", 3900),
        ("0s", 0),
    ],
)
def test_reads_what_people_write(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("30", "ambiguous without a unit"),
        ("1M", "ambiguous: write m for minutes"),
        ("1h30M", "ambiguous"),
        ("1h30", "not a duration"),
        ("1 month", "not a duration"),
        ("500ms", "not a duration"),
        ("-5m", "not a duration"),
        ("1,5h", "not a duration"),
        ("", "not a duration"),
        ("0.5s", "whole number"),
        ("9999999w", "longer than"),
    ],
)
def test_refuses_the_rest_by_name(text, complaint):
    with pytest.raises(InvalidError, match=complaint):
        parse_duration(text)


@given(st.integers(0, int(LONGEST.total_seconds())))
def test_what_is_written_reads_back(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == seconds


@given(st.text("0123456789. smhdwMSinuteo\u017f\u212a", max_size=12))
def test_any_text_is_a_duration_or_a_clear_refusal(text):
    try:
        assert timedelta() <= parse_duration(text) <= LONGEST
    except InvalidError as error:
        assert repr(text) in str(error)
