"""What a namespace's destination is told of a run that needs attention."""

from html import escape
from urllib.parse import urlsplit

from agent_triggers.api.kinds import Json
from agent_triggers.api.run import TriggerRun

_SLACK_TEXT = 2900  # a section of a message holds 3,000 characters


def announcement(run: TriggerRun, url: str, form: str) -> Json:
    status, trigger = run.status, run.spec.trigger_ref.name
    if form != "slack" and (form or urlsplit(url).hostname != "hooks.slack.com"):
        return {
            "namespace": run.namespace,
            "trigger": trigger,
            "triggerId": run.spec.trigger_id,
            "run": run.name,
            "phase": status.phase,
            "reason": status.reason,
            "message": status.message,
            "summary": status.summary,
            "drafts": status.drafts or 0,
        }
    heading = f"{run.namespace}/{trigger} needs attention: {status.phase} ({status.reason})"
    said = "\n".join(filter(None, [status.summary, status.message]))[:_SLACK_TEXT]
    parts = [heading, said, f"kubectl trigger show {run.name} -n {run.namespace}"]
    # Plain text, so that nothing an agent wrote can mention a channel or pose as a link.
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": t}} for t in parts if t]
    return {"text": escape(heading, quote=False), "blocks": blocks}
