"""One chaos run: arm the Triggers, make mischief until they have fired enough, and count."""

import itertools
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from agent_triggers.api import kinds
from chaos import tally
from chaos.mischief import Mischief
from testbed import faults, services
from testbed.cluster import QUOTA, Space, instant, until, watch

EVERY = 10
# A short history, so that runs are pruned while a stale leader could still make them again.
COMMON = {"when": {"every": f"{EVERY}s"}, "runHistoryLimit": 3}
FOR_EVER = {"toleratedFailures": 1_000_000}


class Trial:
    def __init__(self, firings, with_pods, patience=200):
        self._patience = patience  # how long the last runs may take to end
        self._firings, self._with_pods = firings, with_pods
        # Two cores cannot start thousands of pods, so a quota refuses the pods of most firings.
        # Their Jobs and runs are real, and each ends at its start deadline.
        self._bulk, self._pods = Space.fresh("chaos-bulk"), Space.fresh("chaos-pods")
        self._spaces = [self._bulk, self._pods]
        self._runs, self._stop = {}, threading.Event()

    def _arm(self):
        self._bulk.create(QUOTA, "no-pods", spec={"hard": {"pods": "0"}})
        until(lambda: self._bulk.get(QUOTA, "no-pods")["status"].get("used"))
        for space in self._spaces:
            space.cap(1000)
            space.create(kinds.AGENT, "default", spec={"runtime": "Command", "command": ["sh"]})
        start, end = (
            services.mark(
                self._pods.name, f"{what} $TRIGGER_NAME $TRIGGER_RUN $TRIGGER_ATTEMPT $(hostname)"
            )
            for what in ("start", "end")
        )
        real = {
            "prompt": f"{start}; sleep 1; {end}; kubectl-trigger complete --summary done",
            "retry": FOR_EVER | {"backoff": "1s"},
        }
        podless = {
            "prompt": "true",
            "retry": FOR_EVER | {"attempts": 1},
            "limits": {"startDeadline": "1s"},
        }
        bulk = min(84, self._firings // 5)
        for space, count, spec in ((self._bulk, bulk, podless), (self._pods, 6, real)):
            for number in range(count):
                when = COMMON["when"] | {"after": f"{1 + number % EVERY}s"}
                space.create(
                    kinds.TRIGGER, f"{space.name}-{number}", spec=COMMON | spec | {"when": when}
                )

    def _record(self, space):
        for run in watch(kinds.RUN, space.name, self._stop):
            self._runs[run["metadata"]["uid"]] = run

    def _marks(self):
        return [each["mark"] for each in services.seen(self._pods.name)]

    def _fired_enough(self):
        runs = [run for run in list(self._runs.values()) if run["status"].get("attempts")]
        started = sum("startedAt" in run["status"] for run in runs)
        print(f"  {len(runs)} firings, {started} of them in real pods", flush=True)
        return len(runs) >= self._firings and started >= self._with_pods

    def _triggers(self):
        return [(space, each) for space in self._spaces for each in space.items(kinds.TRIGGER)]

    def _wind_down(self):
        """Stop the Triggers, and return every slot that was due before this moment."""
        end, step = datetime.now(UTC), timedelta(seconds=EVERY)

        def all_are(test):
            return lambda: all(test(trigger["status"]) for _, trigger in self._triggers())

        # What has not come about by then is counted as unaccounted for.
        with suppress(TimeoutError):
            until(
                all_are(lambda s: instant(s["cursor"]["passed"]) >= end),
                seconds=self._patience,
                every=1,
            )
        due = {}
        for space, trigger in self._triggers():
            name = trigger["metadata"]["name"]
            space.patch(kinds.TRIGGER, name, {"spec": {"suspend": True}})
            first = instant(trigger["metadata"]["creationTimestamp"])
            first += timedelta(seconds=int(trigger["spec"]["when"]["after"][:-1]))
            due[name] = [first + step * n for n in range((end - first) // step + 1)]
        with suppress(TimeoutError):
            idle = all_are(
                lambda s: s["phase"] == "Paused" and "activeRun" not in s and not s["missed"]
            )
            until(idle, seconds=self._patience, every=1)
        time.sleep(3)
        return due

    def run(self):
        mischief, calm = (
            Mischief(self._pods, calm_seconds=min(30, self._firings / 50)),
            threading.Event(),
        )
        threads = [
            threading.Thread(target=self._record, args=[s], daemon=True) for s in self._spaces
        ]
        threads.append(threading.Thread(target=mischief.on_pods, args=[calm], daemon=True))
        try:
            # Or the Job controller, at 20 requests a second, would set the pace.
            with faults.controller_flags(*faults.UNTHROTTLED):
                for thread in threads:
                    thread.start()
                self._arm()
                for rounds in itertools.count(1):
                    mischief.on_control_plane()
                    if self._fired_enough() or rounds == 30:
                        break
                calm.set()
                faults.await_operator()
                due = self._wind_down()
            counted = tally.count(list(self._runs.values()), due, self._marks())
        finally:
            calm.set()
            self._stop.set()
            for space in self._spaces:
                space.remove()
        if counted.firings < self._firings or counted.starts < self._with_pods:
            counted.unaccounted.append("the Triggers stopped firing before the run was complete")
        counted.faults, counted.handovers = mischief.done, mischief.handovers
        return counted
