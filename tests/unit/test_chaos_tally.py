"""The chaos run's counting must see each kind of wrong."""

import pytest

from chaos.tally import count
from tests.support.objects import at


def run(name, second, attempts=1, **spec):
    status = {"phase": "Succeeded", "finishedAt": "then"}
    status["attempts"] = [{"number": n + 1} for n in range(attempts)]
    spec |= {"triggerRef": {"name": "t"}, "scheduledFor": at(seconds=second).isoformat()}
    return {"metadata": {"name": name}, "spec": spec, "status": status}


SKIP = run(
    "skip",
    15,
    0,
    missed={"first": at(seconds=10).isoformat(), "last": at(seconds=15).isoformat(), "count": 2},
)
GOOD = [run("a", 5, 2), SKIP]
MARKS = ["start t a 1 pod1", "start t a 2 pod2", "end t a 2 pod2"]


@pytest.mark.parametrize(
    ("runs", "marks", "duplicates", "unaccounted"),
    [
        (GOOD, MARKS, 0, 0),
        (GOOD[:1], MARKS, 0, 2),
        ([*GOOD, run("b", 10)], MARKS, 1, 0),
        (GOOD, [*MARKS, "start t a 2 copy"], 1, 0),
        (GOOD, [*MARKS, "end t a 1 pod1"], 1, 0),
        (GOOD, [*MARKS, "start t ghost 1 pod3"], 1, 0),
    ],
    ids=["clean", "lost slots", "two runs", "two starts", "overlap", "no record"],
)
def test_it_counts(runs, marks, duplicates, unaccounted):
    tally = count(runs, {"t": [at(seconds=s) for s in (5, 10, 15)]}, marks)
    assert (len(tally.duplicates), len(tally.unaccounted)) == (duplicates, unaccounted)
