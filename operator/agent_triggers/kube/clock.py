"""The wall clock, read at the edge so that decisions can take the time as an argument."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def micro_time(moment: datetime) -> str:
    """The form that a Lease's times must have."""
    return f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z"
