"""The CLI beside kubectl, with few Triggers and with many, and what many cost while idle."""

import time

from agent_triggers.api import kinds
from bench.burst import create_many, emptied_afterwards
from bench.timing import row
from testbed import faults
from testbed.cluster import until

SIZES = (10, 1000)
IDLE_SECONDS = 15


def _times(space, *arguments):
    def once():
        started = time.perf_counter()
        space.kubectl(*arguments)
        return time.perf_counter() - started

    return [once() for _ in range(5)]


def _cpu_share(seconds):
    before = faults.leader_metric("process_cpu_seconds_total")
    time.sleep(seconds)
    return (faults.leader_metric("process_cpu_seconds_total") - before) / seconds


def _rows(space, size):
    create_many(space, kinds.TRIGGER, size, {"prompt": "Go", "when": {"every": "1w"}})
    until(lambda: _cpu_share(3) < 0.03, "the operator to settle", 900)
    for verb, peer in (("ls", "get atr"), ("show tr-5", "get atr n5 -o yaml")):
        ours, theirs = _times(space, "trigger", *verb.split()), _times(space, *peer.split())
        yield row(f"`{verb}`, {size:,} Triggers", ours, f"`kubectl {peer}`", theirs)
    if size == min(SIZES):
        ours, theirs = _times(space, "trigger", "--help"), _times(space, "get", "--help")
        yield row("`--help`", ours, "`kubectl get --help`", theirs)
    else:
        share, memory = (
            _cpu_share(IDLE_SECONDS),
            faults.leader_metric("process_resident_memory_bytes"),
        )
        cost = f"{memory / 1e6:.0f} MB, {share:.1%} of a core"
        yield f"| the leader, {size:,} idle Triggers | {cost} | | | |"


def measure():
    rows = []
    with faults.controller_flags(*faults.UNTHROTTLED):
        for size in SIZES:
            print(f"  fleet: {size:,} Triggers", flush=True)
            with emptied_afterwards() as space:
                rows += _rows(space, size)
    return rows
