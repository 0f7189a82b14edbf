"""Count duplicates and lost slots, from what was seen and not from what the operator says."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from testbed.cluster import slots_of


@dataclass
class Tally:
    firings: int
    skipped: int
    starts: int
    outcomes: Counter
    duplicates: list
    unaccounted: list
    faults: Counter = field(default_factory=Counter)
    handovers: dict = field(default_factory=dict)

    def report(self):
        def listed(counts):
            return ", ".join(f"{count} {name}" for name, count in counts.most_common())

        lines = [
            f"faults:            {listed(self.faults)}",
            *(f"handover, {kind + ':':<8} {max(times):.1f} s at worst, of {len(times)}"
              for kind, times in self.handovers.items()),
            f"firings:           {self.firings}, and {self.skipped} slots recorded as skipped",
            f"attempts ended:    {listed(self.outcomes)}",
            f"agent starts:      {self.starts}, in real pods",
            f"duplicates:        {len(self.duplicates)}",
            *(f"  {each}" for each in self.duplicates[:5]),
            f"slots unaccounted: {len(self.unaccounted)}",
            *(f"  {each}" for each in self.unaccounted[:5]),
        ]  # fmt: skip
        return "\n".join(lines)


def count(runs, due, marks):
    """`runs` is the last state of every run that ever existed, `due` each Trigger's slots, and
    `marks` what the agents themselves sent: "start|end TRIGGER RUN ATTEMPT POD", in order."""
    # A run with no phase was never admitted, and can have started nothing.
    runs = [run for run in runs if run["status"].get("phase")]
    covered = Counter((r["spec"]["triggerRef"]["name"], s) for r in runs for s in slots_of(r))
    duplicates = [f"{name} {slot}: {n} runs" for (name, slot), n in covered.items() if n > 1]
    unaccounted = [f"{name} {s}" for name in due for s in due[name] if (name, s) not in covered]
    unaccounted += [
        f"{r['metadata']['name']} never ended" for r in runs if "finishedAt" not in r["status"]
    ]

    starts, order = Counter(), defaultdict(list)
    # curl may send a mark again; a second agent has another pod's name.
    for what, trigger, run, attempt, pod in map(str.split, dict.fromkeys(marks)):
        starts[run, attempt] += what == "start"
        if what == "end" and order[trigger][-1] != pod:
            duplicates.append(f"{run}: {order[trigger][-1]} started while {pod} was at work")
        order[trigger] += [pod] * (what == "start")
    duplicates += [
        f"{run} attempt {a}: {n} agent starts" for (run, a), n in starts.items() if n > 1
    ]

    attempts = [(r["metadata"]["name"], a) for r in runs for a in r["status"].get("attempts", [])]
    known = {(name, str(attempt["number"])) for name, attempt in attempts}
    duplicates += [f"{run} attempt {a}: started with no record" for run, a in starts.keys() - known]
    unaccounted += [
        f"{name} succeeded with no agent"
        for name, attempt in attempts
        if attempt.get("reason") == "Reported" and not starts[name, str(attempt["number"])]
    ]
    return Tally(
        firings=sum("missed" not in run["spec"] for run in runs),
        skipped=sum(run["spec"]["missed"]["count"] for run in runs if "missed" in run["spec"]),
        starts=starts.total(),
        outcomes=Counter(attempt.get("reason", "open") for _, attempt in attempts),
        duplicates=duplicates,
        unaccounted=unaccounted,
    )
