"""The faults of a chaos run."""

import random
import time
from collections import Counter, defaultdict
from contextlib import suppress

import httpx

from agent_triggers.api import kinds, names
from testbed import faults
from testbed.cluster import SYSTEM, until


class Mischief:
    def __init__(self, space, calm_seconds):
        self._calm_seconds = calm_seconds
        self._space, self._random = space, random.Random(1)
        self.done, self.handovers = Counter(), defaultdict(list)

    def _await_successor(self, old, kind, since):
        until(lambda: faults.leader() not in (None, old), "another leader", every=0.05)
        self.handovers[kind].append(time.monotonic() - since)

    def leader_shutdowns(self):
        # Signalled directly, so that a busy kubelet's delay is not counted as the operator's.
        old = faults.leader()
        faults.signal_operator(old, "TERM")
        self._await_successor(old, "clean", time.monotonic())
        SYSTEM.delete(kinds.POD, old)

    def leader_kills(self):
        old, since = faults.leader(), time.monotonic()
        faults.crash(old)
        self._await_successor(old, "crash", since)

    def freezes(self):
        """The thawed leader wakes in the middle of its writes, beside a successor at work."""
        old = faults.leader()
        faults.signal_operator(old, "STOP")
        try:
            until(lambda: faults.leader() not in (None, old), "another leader")
            time.sleep(8)
        finally:
            faults.signal_operator(old, "CONT")

    def api_server_restarts(self):
        faults.restart_api_server()

    def on_control_plane(self):
        """One of each, with time in between to get back to firing."""
        for fault in (
            self.leader_kills,
            self.freezes,
            self.api_server_restarts,
            self.leader_shutdowns,
        ):
            # Not in step with the slots, so that faults fall at every point of a firing.
            time.sleep(self._calm_seconds + self._random.uniform(0, 5))
            faults.await_operator()
            fault()
            self.done[fault.__name__.replace("_", " ")] += 1

    def on_pods(self, stop):
        space, acts = self._space, ["pod copies", "Job copies", "pod deletions", "Job deletions"]
        while not stop.wait(self._random.uniform(2, 6)):
            with suppress(RuntimeError, httpx.HTTPError):  # the API server may be away
                pods = space.items(kinds.POD, labelSelector=names.TRIGGER)
                live = [p for p in pods if p["status"]["phase"] in ("Pending", "Running")]
                if not live:
                    continue
                pod, act = self._random.choice(live), acts[self.done.total() % len(acts)]
                job = space.get(kinds.JOB, pod["metadata"]["ownerReferences"][0]["name"])
                if act == "pod copies":
                    faults.copy_of_pod(space, pod)
                elif act == "pod deletions":
                    space.delete(kinds.POD, pod["metadata"]["name"])
                elif job is None:
                    continue
                elif act == "Job copies":
                    faults.copy_of_job(space, job, f"copy-{self.done.total()}")
                else:
                    space.delete(kinds.JOB, job["metadata"]["name"])
                self.done[act] += 1
