"""1,000 due at once, with the Job controller off for both sides so that no pod is made."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from agent_triggers.api import kinds
from bench.timing import CRON_JOB, cron_job_spec, first_seen, next_minute, rfc3339, row, sleep_until
from testbed import faults, services
from testbed.cluster import Space, call, until

COUNT, ROUNDS = 1000, 3


def create_many(space, kind, count, spec):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: space.create(kind, f"n{number}", spec=spec), range(count)))


@contextmanager
def emptied_afterwards():
    space = Space.fresh("bench")
    space.cap(COUNT)
    space.create(kinds.AGENT, "default", spec={"runtime": "Command", "command": ["sh"]})
    try:
        yield space
    finally:
        space.remove()
        until(lambda: not call("GET", kinds.NAMESPACE.path(None, space.name)), seconds=900, every=1)


def _p99(kind, spec_for, due):
    with emptied_afterwards() as space, first_seen(kinds.JOB, space) as created:
        create_many(space, kind, COUNT, spec_for(due))
        assert time.time() < due - 5, "setting up took too long"
        sleep_until(due)
        until(lambda: len(created) == COUNT, "the Jobs")
        return sorted(created.values())[COUNT * 99 // 100 - 1] - due


def measure():
    if not faults.is_native():
        print("  the burst needs the native node, to change the controller manager's flags")
        return []
    container = {
        "name": "agent",
        "image": services.image("agent"),
        "securityContext": services.RESTRICTED,
    }
    ours, theirs = [], []
    with faults.controller_flags(*faults.UNTHROTTLED, "--controllers=*,-job"):
        for number in range(ROUNDS):
            print(f"  burst: round {number + 1} of {ROUNDS}", flush=True)
            due = int(time.time()) + 25
            ours.append(
                _p99(kinds.TRIGGER, lambda at: {"prompt": "Go", "when": {"at": rfc3339(at)}}, due)
            )
            theirs.append(_p99(CRON_JOB, lambda at: cron_job_spec(at, container), next_minute(12)))
    return [
        row("1,000 due at once, to Job created, p99", ours, "CronJobs, throttle lifted", theirs)
    ]
