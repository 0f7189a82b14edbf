"""A run's state machine, and the verdict on one attempt."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_triggers.api.builtin import Job, Pod
from agent_triggers.api.claim import REPORT, Claim, parse_result
from agent_triggers.api.protocol import Reason, Report, Result, encode
from agent_triggers.api.settings import Retry
from agent_triggers.policy import runs
from agent_triggers.policy.attempts import Evidence, Wait, verdict
from agent_triggers.runner.termination import LARGEST, fitted
from tests.support.objects import NOON, at, metadata, run_of, trigger

JOB = Job(metadata=metadata("job"))
RESULTS = st.builds(
    Result,
    reason=st.sampled_from([r for r in Reason if r != Reason.USAGE_LIMIT]),
    summary=st.sampled_from(["", "Said."]),
    exit_code=st.sampled_from([None, 1, 127]),
    usage=st.just({"costUsd": 0.25}),
)


def attempt(run, result, cancelling=False):
    run.status = runs.launched(run, JOB, Wait("Starting", ""), NOON)
    run.status = runs.ended(
        run, result, started_at=NOON, cancelling=cancelling, broken_check_matters=False, now=NOON
    )
    return run.status


@given(st.booleans(), st.integers(1, 4), st.lists(RESULTS, min_size=5, max_size=5))
def test_every_run_ends_within_its_attempts_and_only_a_report_is_a_success(checks, most, results):
    check = {"precheck": {"run": "true"}} if checks else {}
    run = run_of(trigger({"every": "1h"}, retry={"attempts": most}, **check))
    for result in results:
        if attempt(run, result).finished:
            break

    status = run.status
    assert status.finished
    assert [each.number for each in status.attempts] == list(range(1, len(status.attempts) + 1))
    assert len(status.attempts) <= most
    assert (status.phase == "Skipped") == (not status.attempts)
    assert status.phase != "Succeeded" or result.summary
    final = status.reason.startswith(("Max", "Authentication"))
    assert status.phase != "Failed" or final or len(status.attempts) == most
    assert status.needs_attention == (status.phase in ("Failed", "Unreported"))
    assert (status.usage.cost_usd if status.usage else 0) == 0.25 * len(status.attempts)
    assert Reason.UNREPORTED not in [each.reason for each in status.attempts[:-1]]


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (Result(Reason.CHECK_FAILED, exit_code=1), "PrecheckFailed"),
        (Result(Reason.CHECK_FAILED, exit_code=126), "PrecheckBroken"),
        (Result(Reason.CHECK_FAILED, exit_code=127), "PrecheckBroken"),
        (Result(Reason.TIMEOUT), "PrecheckBroken"),
        (Result("ImagePullFailed"), "PrecheckBroken"),
    ],
)
def test_a_check_that_says_no_differs_from_one_that_cannot_say(result, reason):
    assert attempt(run_of(trigger({"every": "1h"}, precheck={"run": "x"})), result).reason == reason


def test_backoff_doubles_up_to_a_day():
    waits = [runs.backoff(Retry(), failed).total_seconds() for failed in (1, 2, 3, 19)]
    assert waits == [60, 120, 240, 86400]


def pod(terminated=None, **status):
    state = {"terminated": terminated} if terminated else {}
    containers = [{"name": "agent", "state": state}]
    return Pod(metadata=metadata("pod"), status={"containerStatuses": containers} | status)


def judge(job, pods, *, seconds=10, **annotations):
    spec = {"holderIdentity": "uid-pod/nonce", "leaseDurationSeconds": 120, "renewTime": NOON}
    claim = Claim(metadata=metadata("job", annotations=annotations), spec=spec)
    evidence = Evidence(job, pods, claim)
    return verdict(evidence, deadline=at(seconds=1), cancelling=False, now=at(seconds=seconds))


@pytest.mark.parametrize(
    ("job", "pods", "reason"),
    [
        (JOB, [pod()], "LeaseExpired"),
        (JOB, [pod(phase="Failed")], "LeaseExpired"),  # as a lost node's pods are marked
        (JOB, [], "PodDeleted"),
        (None, [], "JobDeleted"),
    ],
)
def test_without_proof_that_the_agent_stopped_only_the_lease_ends_an_attempt(job, pods, reason):
    assert judge(job, pods, seconds=119) is None
    assert judge(job, pods, seconds=120).reason == reason


def test_a_stopped_container_ends_it_at_once_with_its_cause():
    assert judge(JOB, [pod({"reason": "OOMKilled", "exitCode": 137})]).reason == "OOMKilled"
    evicted = pod({"exitCode": 137}, reason="Evicted", message="low on ephemeral-storage")
    assert "ephemeral-storage" in judge(JOB, [evicted]).message


def test_the_termination_message_and_an_earlier_report_stand_in_for_a_result():
    said = Result(Reason.REPORTED, summary="All well.")
    assert judge(JOB, [pod({"message": encode(said)})]) == said
    garbled = judge(JOB, [pod({"message": '{"reason": 7}'})], **{REPORT: encode(Report("Early."))})
    assert (garbled.reason, garbled.summary) == ("PodFailed", "Early.")


@given(*[st.builds(str.__mul__, st.text(max_size=3), st.integers(0, 1300))] * 3)
def test_any_result_fits_a_termination_message(summary, message, answer):
    packed = fitted(Result(Reason.REPORTED, message, summary, True, answer, finished_at=1.0))

    read = parse_result(packed)
    assert len(packed) <= LARGEST
    assert read.summary[:400] == summary[:400]
    assert read.needs_attention


def test_a_late_result_keeps_the_time_at_which_the_work_ended():
    run = run_of(trigger({"every": "1h"}))
    run.status = runs.launched(run, JOB, Wait("Starting", ""), NOON)
    result = Result(Reason.REPORTED, summary="Done.", finished_at=at(minutes=1).timestamp())
    status = runs.ended(
        run, result, started_at=NOON, cancelling=False, broken_check_matters=False, now=at(days=1)
    )
    assert status.finished_at - status.started_at == timedelta(minutes=1)
