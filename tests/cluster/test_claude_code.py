"""The real Claude Code program, in a pod, against the scripted model."""

import json

from agent_triggers.api import kinds
from testbed.cluster import until
from testbed.services import bash, complete
from tests.support.tenant import API_KEY, NEVER, ONCE, condition, phase


def told(request):
    return json.dumps(request["body"]["messages"])


def test_an_applied_trigger_runs_a_tool_and_reports(space):
    space.claude(bash("uname -s"), complete("It runs $RESULT."))
    spec = {"prompt": "Which {{THING}}?", "variables": {"THING": "kernel"}, "when": {"after": "2s"}}
    space.apply(kinds.TRIGGER.manifest({"name": "main"}, spec=spec))

    space.kubectl("wait", "atr/main", "--for=jsonpath={.status.phase}=Completed", "--timeout=3m")

    (run,) = space.runs("main")
    status = run["status"]
    assert (status["phase"], status["summary"]) == ("Succeeded", "It runs Linux.")
    assert not status["needsAttention"]
    assert run["spec"]["scheduledFor"][:19] <= status["startedAt"] < status["finishedAt"]
    usage = status["usage"]
    assert (usage["turns"], usage["inputTokens"], usage["outputTokens"]) == (3, 3000, 150)
    assert usage["costUsd"] > 0
    space.kubectl("wait", f"atrun/{run['metadata']['name']}", "--for=condition=Ready")

    first = space.model_requests()[0]
    assert first["key"] == API_KEY
    assert "Which kernel?" in told(first)
    assert "tr-1" in told(first)
    assert "only when a person must act" in json.dumps(first["body"]["system"])
    offered = {tool["name"] for tool in first["body"]["tools"]} - {"DeferredToolPlaceholder"}
    assert offered == {"Bash", "Glob", "Grep", "Read", "mcp__trigger__complete"}

    (job,) = space.items(kinds.JOB)
    assert [owner["uid"] for owner in job["metadata"]["ownerReferences"]] == [
        run["metadata"]["uid"]
    ]
    until(lambda: {"Armed", "Fired", "Completed"} <= space.event_reasons("main"))
    until(lambda: "Succeeded" in space.event_reasons(run["metadata"]["name"]))


def test_the_transcript_outlives_the_pod(space):
    space.claude({"text": "Looking."} | bash("echo from-the-tool"), complete("All is well."))
    space.trigger("main", "Look around")
    run = space.settled(space.await_run("main")["metadata"]["name"])
    job = run["status"]["attempts"][0]["job"]
    assert "from-the-tool" in space.kubectl("logs", f"job/{job}").stdout

    space.delete(kinds.JOB, job)
    until(lambda: not space.pods("main"), "the pod to go")

    entries = [
        json.loads(line) for line in space.cli("log", "tr-1", "-o", "json").stdout.splitlines()
    ]
    said = [(entry["kind"], entry["text"]) for entry in entries]
    expected = [("text", "Looking."), ("result", "from-the-tool"), ("report", "All is well.")]
    assert [each for each in said if each in expected] == expected


def test_max_runtime_interrupts_and_keeps_the_partial_answer(space):
    space.claude({"text": "Half of an ans", "hang": True})
    space.trigger("slow", "Take your time", limits={"maxRuntime": "20s"}, retry=ONCE)

    status = space.await_run("slow")["status"]

    assert (status["phase"], status["reason"]) == ("Failed", "Timeout")
    assert status["summary"] == status["attempts"][0]["answer"] == "Half of an ans"
    assert len(space.model_requests()) == 1
    assert "Half of an ans" in space.cli("log", "slow").stdout


def test_an_agent_that_never_reports_is_reminded_once_and_is_unreported(space):
    space.claude({"text": "I think it is fine."}, {"text": "As I said."})
    space.trigger("quiet", "Check it", retry={"backoff": "1s"})

    run = space.await_run("quiet")

    assert (phase(run), run["status"]["needsAttention"]) == ("Unreported", True)
    assert condition(run, "Ready")["status"] == "False"
    space.await_trigger("quiet", "Completed")
    assert len(run["status"]["attempts"]) == 1
    first, second = space.model_requests()
    assert "without reporting" in told(second)
    assert "without reporting" not in told(first)


def test_a_reminded_agent_can_report_and_the_next_run_hears_of_it(space):
    space.claude({"text": "Hm."}, complete("Merge the fix.", needs_attention=True))
    space.trigger("main", "Check it", NEVER)

    status = space.run_now("main")["status"]
    assert (status["phase"], status["needsAttention"]) == ("Succeeded", True)

    asked = len(space.model_requests())
    space.run_now("main")
    assert "> Merge the fix." in told(space.model_requests()[asked])


def test_a_read_only_agent_reports_from_its_shell_and_keeps_state_but_cannot_write(space):
    space.claude(
        bash("touch /workspace/file"),
        bash("echo remembered > /state/note"),
        bash("kubectl-trigger complete tr-1 --summary 'From the shell.'"),
    )
    space.shell("reader")
    space.trigger("main", "Try things", NEVER)

    assert space.run_now("main")["status"]["summary"] == "From the shell."
    assert "denied" in told(space.model_requests()[1])

    space.edit(
        "main",
        agentRef={"name": "reader"},
        prompt='kubectl-trigger complete --summary "$(cat $TRIGGER_STATE_DIR/note)"',
    )
    assert space.run_now("main")["status"]["summary"] == "remembered"


def test_a_writing_agent_can_write_and_its_key_is_redacted(space):
    space.claude(
        {"tool": "Write", "input": {"file_path": "/workspace/new", "content": "written"}},
        bash("cat new; echo; printenv ANTHROPIC_API_KEY"),
        complete("$RESULT"),
    )
    space.trigger("main", "Write", permissionMode="ReadWrite")

    run = space.await_run("main")

    assert run["status"]["summary"] == "written\n[redacted]"
    pod_log = space.kubectl("logs", f"job/{run['status']['attempts'][0]['job']}").stdout
    assert API_KEY not in json.dumps(run) + pod_log + space.cli("log", "main").stdout


def test_a_rejected_key_is_named(space):
    space.claude({"status": 401})
    space.trigger("main", "Anything", retry=ONCE)

    status = space.await_run("main")["status"]

    assert (status["phase"], status["reason"]) == ("Failed", "AuthenticationFailed")
    assert len(space.model_requests()) <= 3


def test_an_api_error_is_a_failure_and_the_retry_is_told_that_it_is_one(space):
    space.claude({"status": 400})
    space.trigger("main", "Anything", retry={"attempts": 2, "backoff": "1s"})

    status = space.await_run("main")["status"]

    assert [attempt["reason"] for attempt in status["attempts"]] == ["AgentFailed"] * 2
    assert "scripted failure" in status["message"]
    assert "This is attempt 2 of 2" in told(space.model_requests()[-1])
