"""The entry point: the list of commands, and errors as one line."""

import os
import sys

import typer

from agent_triggers.api.errors import UserError
from agent_triggers.cli import add, control, inspect, outbox, setup
from agent_triggers.cli.options import VALUE_FLAGS, with_cluster
from agent_triggers.policy.transcripts import printable


def _group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def build() -> typer.Typer:
    app = _group("Run coding agents on a schedule, in your cluster.")
    for command in (add.add, inspect.ls, inspect.show, inspect.runs, inspect.log, control.run):
        app.command()(with_cluster(command))
    for verb in (control.pause, control.resume, control.cancel, control.delete):
        app.command()(with_cluster(verb))
    app.command("next")(with_cluster(add.preview))
    app.command()(control.complete)
    for name, summary, adder in (
        ("agent", "Set up Agents: which program runs, and who pays.", setup.add_agent),
        ("workspace", "Set up Workspaces: git repositories for runs.", setup.add_workspace),
    ):
        group = _group(summary)
        group.command("add")(with_cluster(adder))
        app.add_typer(group, name=name)
    drafts = _group("Settle the tool calls that agents have staged.")
    for action in (outbox.ls, outbox.show, outbox.edit, outbox.send, outbox.reject):
        drafts.command()(with_cluster(action))
    app.add_typer(drafts, name="outbox")
    return app


def verb_first(arguments: list[str]) -> list[str]:
    """kubectl takes its flags before the verb too, as in `kubectl trigger -n team ls`."""
    leading: list[str] = []
    rest = list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in ("-h", "--help"):
        width = 2 if rest[0] in VALUE_FLAGS else 1
        leading, rest = leading + rest[:width], rest[width:]
    width = 2 if rest[:1] in (["agent"], ["workspace"], ["outbox"]) else 1
    ordered = rest[:width] + leading + rest[width:]
    # And they may be bare or glued on, which the parser does not allow by itself.
    end = ordered.index("--") if "--" in ordered else len(ordered)
    fixes = {"--dry-run": "--dry-run=client"}
    flags = [fixes.get(a, a[:2] + a[3:] if a[:3] in ("-n=", "-o=") else a) for a in ordered[:end]]
    return flags + ordered[end:]


def main() -> None:
    try:
        arguments = verb_first(sys.argv[1:]) or ["--help"]
        code = build()(arguments, prog_name="kubectl trigger", standalone_mode=False)
        sys.stdout.flush()
    except UserError as error:
        code = _fail(str(error), 1)
    except typer.TyperException as error:
        code = _fail(error.format_message(), 2)
    except (typer.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    sys.exit(code)


def _fail(message: str, code: int) -> int:
    print("error:", *printable(message).split(), file=sys.stderr)
    return code
