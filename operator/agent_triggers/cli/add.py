"""`add` and `next`: the verbs that take a schedule."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Option

from agent_triggers.api.errors import UserError
from agent_triggers.api.kinds import Json
from agent_triggers.cli import printing, views
from agent_triggers.cli.options import DryRun, Flags, given, pairs, read_text

Text = str | None


@dataclass
class When:
    after: Annotated[Text, Option("--in", metavar="DURATION", help="First run in 30m, 2h…")] = None
    at: Annotated[Text, Option(metavar="TIME", help="First run at 09:00, 2030-01-31 9am…")] = None
    every: Annotated[Text, Option(metavar="DURATION", help="Repeat every 90s, 4h, 7d…")] = None
    cron: Annotated[Text, Option(help="Repeat on five cron fields, or an @ macro.")] = None
    recurrence: Annotated[
        Text, Option(help="Repeat --at hourly, daily, weekdays, weekly or monthly.")
    ] = None
    timezone: Annotated[Text, Option(metavar="ZONE", help="An IANA zone. Default: yours.")] = None

    def is_set(self) -> bool:
        return any(
            v is not None for v in (self.after, self.at, self.every, self.cron, self.recurrence)
        )

    def zone_name(self) -> str:
        from agent_triggers.policy.zones import zone_named

        if self.timezone is not None:
            return zone_named(self.timezone).key
        import tzlocal

        try:
            named = os.environ.get("TZ", "").lstrip(":")
            return zone_named(
                named if named[:1] not in ("", "/") else tzlocal.get_localzone_name()
            ).key
        except (LookupError, ValueError):
            raise UserError("cannot tell this machine's time zone; pass --timezone") from None

    def spec(self, now: datetime) -> Json:
        from agent_triggers.policy.zones import zone_named

        if not self.is_set():
            raise UserError("say when it fires: --in, --at, --every or --cron")
        recurrence = self.recurrence and self.recurrence.strip().lower()
        if recurrence not in (None, "hourly", "daily", "weekdays", "weekly", "monthly"):
            raise UserError("--recurrence is hourly, daily, weekdays, weekly or monthly")
        zone, at = self.zone_name(), None
        if self.at is not None:
            from agent_triggers.policy.moments import parse_moment

            at = parse_moment(self.at, zone_named(zone), now).isoformat()
        return given(
            after=self.after and self.after.strip(),
            at=at,
            every=self.every and self.every.strip(),
            cron=self.cron and " ".join(self.cron.split()),
            recurrence=recurrence,
            timezone=zone,
        )


def add(
    flags: Flags,
    when: When,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="What to ask; - reads standard input.")],
    name: Annotated[Text, Option(help="Its name. Default: made from the title or prompt.")] = None,
    title: Annotated[Text, Option(help="A short name for lists.")] = None,
    description: Annotated[Text, Option(help="Why it exists.")] = None,
    catch_up: Annotated[Text, Option(help="After an outage: always, never, or a duration.")] = None,
    agent: Annotated[Text, Option(help="The Agent. Default: the one called default.")] = None,
    model: Annotated[Text, Option(help="The model. Default: the Agent's.")] = None,
    provider: Annotated[Text, Option(help="One of the Agent's providers.")] = None,
    tools: Annotated[list[str] | None, Option(help="The only tools, such as Read,Grep.")] = None,
    skills: Annotated[list[str] | None, Option(help="The only skills. Default: none.")] = None,
    no_mcp: Annotated[bool, Option("--no-mcp", help="Start no MCP server.")] = False,
    var: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Fill {{NAME}}.")] = None,
    write: Annotated[
        bool | None, Option("--write/--safe", help="May it change things? Default: safe.")
    ] = None,
    workspace: Annotated[Text, Option(help="The Workspace to work in.")] = None,
    worktree: Annotated[Text, Option(metavar="BRANCH", help="With --write: the branch.")] = None,
    root: Annotated[bool, Option("--root", help="With --write: work in the root.")] = False,
    precheck: Annotated[Text, Option(metavar="COMMAND", help="Run only if this exits 0.")] = None,
    precheck_timeout: Annotated[Text, Option(metavar="DURATION", help="Default: 60s.")] = None,
    max_runtime: Annotated[Text, Option(metavar="DURATION", help="Default: 10m.")] = None,
    max_turns: Annotated[int | None, Option(help="Responses from the model, in all.")] = None,
    max_output_tokens: Annotated[int | None, Option(help="Tokens written, in all.")] = None,
    max_cost_usd: Annotated[float | None, Option(help="US dollars, in all.")] = None,
    notify: Annotated[Text, Option(metavar="COMMAND", help="Gets the answer on stdin.")] = None,
    attempts: Annotated[int | None, Option(help="Attempts before a run fails. Default: 3.")] = None,
    tolerate_failures: Annotated[
        int | None, Option(metavar="N", help="Failed runs in a row to outlive. Default: 0.")
    ] = None,
) -> None:
    """Make a Trigger.

    \b
      kubectl trigger add "Is CI green on main?" --in 30m
      kubectl trigger add - --at 09:00 --recurrence weekdays --workspace app < review.md
    """
    from agent_triggers.client import triggers

    now = datetime.now(UTC).replace(microsecond=0)
    spec = given(
        title=title,
        description=description,
        when=when.spec(now),
        prompt=read_text("-") if prompt == "-" else prompt,
        variables=pairs("--var", var),
        catchUp=catch_up and {"always": "Always", "never": "Never"}.get(catch_up.lower(), catch_up),
        agentRef=given(name=agent),
        model=model,
        provider=provider,
        tools=",".join(tools or []).replace(",", " ").split(),
        skills=",".join(skills or []).replace(",", " ").split(),
        noMcp=no_mcp,
        notify=given(run=notify),
        permissionMode={None: None, True: "ReadWrite", False: "ReadOnly"}[write],
        workspaceRef=given(name=workspace),
        worktree=given(branch=worktree),
        root=root,
        precheck=given(run=precheck, timeout=precheck_timeout),
        limits=given(
            maxRuntime=max_runtime,
            maxTurns=max_turns,
            maxOutputTokens=max_output_tokens,
            maxCostUsd=max_cost_usd,
        ),
        retry=given(attempts=attempts, toleratedFailures=tolerate_failures),
    )
    trigger = triggers.new_trigger(spec, name, now)
    trigger["metadata"] |= given(namespace=flags.namespace)
    if flags.dry_run != DryRun.CLIENT:
        trigger = triggers.add(flags.cluster, trigger)
    if flags.output:
        return printing.data(trigger, flags.output)
    status = trigger.get("status", {})
    facts = [status.get("schedule"), views.mode(spec)]
    if "nextRunTime" in status:
        facts.append(f"next run {printing.moment(status['nextRunTime'])}")
    printing.say(f"Added {views.label(trigger)}: {'; '.join(filter(None, facts))}{flags.suffix}")
    if stall := views.trouble(trigger):
        printing.note(f"warning: it cannot run yet: {stall['message']}")
    elif "id" not in status and not flags.suffix:
        printing.note("warning: the operator has not seen it yet; is the operator running?")
    return None


def preview(
    flags: Flags,
    when: When,
    trigger: Annotated[Text, Argument(metavar="[ID]", help="A Trigger's id or name.")] = None,
    start: Annotated[Text, Option("--from", metavar="TIME", help="Default: now.")] = None,
    count: Annotated[int, Option(min=1, max=10_000, help="How many firings.")] = 5,
) -> None:
    """Preview the firings of a Trigger, or of schedule flags, which need no cluster.

    \b
      kubectl trigger next tr-3
      kubectl trigger next --cron "30 2 * * *" --timezone America/New_York --count 10
    """
    from agent_triggers.api.trigger import When as Spec
    from agent_triggers.policy import schedules, zones

    if (trigger is None) != when.is_set():
        raise UserError("give either a Trigger or schedule flags: --in, --at, --every or --cron")
    stored = None
    if trigger is not None:
        from agent_triggers.client import lookup, triggers

        stored = lookup.find_trigger(flags.cluster, trigger)
        when.timezone = when.timezone or stored["spec"]["when"].get("timezone", "UTC")
    zone, after = zones.zone_named(when.zone_name()), datetime.now(UTC)
    if start is not None:
        from agent_triggers.policy.moments import parse_moment

        after = parse_moment(start, zone, after, need_clock=False)
        if not 1971 <= after.year <= 2999:
            raise UserError(f"--from: the year {after.year} is out of range")
        after = (
            after.astimezone(UTC) if after.tzinfo else zones.instants(after, zone, fixed=True)[0]
        )
    if stored:
        slots = triggers.next_firings(stored, after, count)
        if stored["status"].get("phase") in ("Paused", "Failed", "Cancelled"):
            printing.note(f"warning: it is {stored['status']['phase']}; none fires until resumed")
    else:
        anchor = after.replace(microsecond=0)
        spec = Spec.model_validate(when.spec(anchor))
        schedule = schedules.build_schedule(spec, anchor)
        slots = schedules.upcoming(schedule, schedules.starts_after(spec, anchor), count)
    if flags.output:
        printing.data([printing.stamp(slot) for slot in slots], flags.output)
    elif not slots:
        printing.note("No firings are to come.")
    else:
        rows = ([f"{s.astimezone(zone):%a %Y-%m-%d %H:%M:%S %Z}", printing.stamp(s)] for s in slots)
        printing.table([f"LOCAL ({zone.key})", "UTC"], rows)
