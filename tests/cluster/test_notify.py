"""The notify command, and the namespace's destination for what needs attention."""

import json

from agent_triggers.api import kinds, names
from testbed import services
from testbed.cluster import call, until
from tests.support.tenant import DONE, NEVER, ONCE, phase


def test_notify_gets_the_answer_with_its_own_credentials_and_no_api_token(both):
    both.agent(services.complete("All $(is) well."), env=[{"name": "AGENTS", "value": "agents"}])
    facts = "$(cat) [$TRIGGER_PHASE] [$HOOK] [$AGENTS$ANTHROPIC_API_KEY$OPENAI_API_KEY] $(ls /var/run/secrets)"
    notify = {"run": both.mark(facts), "env": [both.secret("HOOK", "made-up-hook")]}
    both.trigger("main", "Go", NEVER, notify=notify)

    status = both.run_now("main")["status"]

    assert both.marks() == ["All $(is) well. [Succeeded] [made-up-hook] [] agenttriggers.dev"]
    assert (status["notify"]["reason"], status["notify"]["exitCode"]) == ("Done", 0)
    agents_job = both.get(kinds.JOB, status["attempts"][0]["job"])
    assert "HOOK" not in json.dumps(agents_job)


def test_a_notify_that_fails_is_recorded_and_the_run_still_succeeds(space):
    space.shell()
    leak = {"run": "echo cannot use $HOOK; exit 4", "env": [space.secret("HOOK", "made-up-hook")]}
    space.trigger("fails", when=NEVER, notify=leak)
    space.trigger("hangs", when=NEVER, notify={"run": "sleep 600", "timeout": "1s"})

    fails, hangs = (space.run_now(name) for name in ("fails", "hangs"))

    assert (phase(fails), phase(hangs), fails["status"]["needsAttention"]) == (
        "Succeeded",
        "Succeeded",
        False,
    )
    assert (fails["status"]["notify"]["exitCode"], fails["status"]["notify"]["answer"]) == (
        4,
        "cannot use [redacted]",
    )
    assert "took over 1s" in hangs["status"]["notify"]["message"]
    until(lambda: "NotifyFailed" in space.event_reasons(fails["metadata"]["name"]))


def destination(space):
    change = {"metadata": {"annotations": {names.ATTENTION_SECRET: "hook"}}}
    call("PATCH", kinds.NAMESPACE.path(None, space.name), change)
    return {"url": f"{services.MODEL_URL}/marks/{space.name}\n"}


def test_the_destination_hears_of_all_that_needs_attention_and_nothing_else(space):
    space.create(kinds.SECRET, "hook", stringData=destination(space))
    space.shell()
    space.trigger("clean", when=NEVER)
    space.trigger("asks", f"{DONE} --needs-attention", NEVER)
    space.trigger("crashes", "kill -KILL $PPID", NEVER, retry=ONCE)

    for name in ("clean", "asks", "crashes"):
        space.run_now(name)

    heard = [json.loads(mark) for mark in space.marks()]
    assert [(each["trigger"], each["reason"]) for each in heard] == [
        ("asks", "Reported"),
        ("crashes", "PodFailed"),
    ]


def test_the_destination_hears_of_a_trigger_that_can_no_longer_fire(space):
    space.create(kinds.SECRET, "hook", stringData=destination(space))
    space.shell()
    space.trigger("main", when=NEVER)
    space.run_now("main")

    space.delete(kinds.AGENT, "default")

    (heard,) = map(json.loads, until(space.marks))
    assert (heard["phase"], heard["reason"]) == ("Stalled", "AgentNotFound")


def test_a_destination_that_fails_is_tried_again_and_slack_gets_plain_text(space):
    data = destination(space) | {"format": "Slack"}
    space.shell()
    space.trigger(
        "main", "kubectl-trigger complete --needs-attention --summary '<!channel>'", NEVER
    )
    run = space.start("main")
    until(lambda: "AnnouncementFailed" in space.event_reasons(run))

    space.create(kinds.SECRET, "hook", stringData=data)

    assert "error" not in space.settled(run)["status"]["announced"]
    (message,) = map(json.loads, space.marks())
    assert message["blocks"][1]["text"] == {
        "type": "plain_text",
        "text": "<!channel>\nThe agent reported.",
    }
