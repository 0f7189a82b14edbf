"""Whether a shell command only reads. Whatever is not known to is refused.

This is safe mode's upper layer, which tells an agent early and clearly. What really stops a write
is below it: the mounts, the service account, and the credentials that the pod does not have.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from agent_triggers.api.protocol import STATE_DIR

LONGEST = 100_000
_PARSER = Parser(Language(tree_sitter_bash.language()))

# No argument makes one of these write or run something else.
_HARMLESS = """basename cat cd cmp column comm cut date df diff dirname du echo egrep exit expr
    false fgrep grep head id jq kubectl-trigger ls md5sum nl paste printenv printf pwd readlink
    realpath rev seq sha1sum sha256sum sleep stat tac tail test tr true uname wc which whoami"""
_STATE_ONLY = "cp mkdir mv rm tee touch"
_GIT_FORMS = (
    r"remote get-url \S+|ls-remote( --(heads|tags))* origin( [^-\s]\S*)*"
    r"|(stash|worktree) list|reflog|config( --(global|local))? (--get \S+|--list|-l)"
)
_GIT = """blame cat-file cherry count-objects describe diff diff-tree for-each-ref grep log
    ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status"""
_GIT_LISTS = r"-[arlv]+|--(all|remotes|list|show-current|sort|format|merged|contains)(=.*)?"
_KUBECTL = "api-resources api-versions cluster-info describe events explain get logs top version"
_GH = r"(pr|issue|run|release|repo|workflow|label) (list|view|status|checks|diff|watch)|search .*"
_STRUCTURE = """program list pipeline command command_name redirected_statement negated_command
    subshell compound_statement if_statement elif_clause else_clause for_statement while_statement
    do_group test_command unary_expression binary_expression test_operator extglob_pattern comment
    word number string string_content raw_string concatenation simple_expansion expansion
    variable_name special_variable_name variable_assignment variable_assignments
    command_substitution arithmetic_expansion file_redirect file_descriptor herestring_redirect
    heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end"""

Words = list[str | None]  # None stands for a word that is known only when the command runs


def objection(command: str, exported: Collection[str] = ()) -> str | None:
    """Why the command may change something, or None. `exported` names the shell's variables."""
    if len(command) > LONGEST:
        return f"it is over {LONGEST} characters long"
    root = _PARSER.parse(command.encode(errors="replace")).root_node
    if root.has_error:
        return "it could not be read; write it more simply"
    pending = [root]
    while pending:
        node = pending.pop()
        if fault := _fault(node, exported):
            return fault
        pending += node.named_children
    return None


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _fault(node: Node, exported: Collection[str]) -> str | None:
    if node.type not in _STRUCTURE.split():
        return f"{_text(node)[:40]!r} is not allowed"
    hides_command = node.type in ("heredoc_body", "expansion") and "`" in _text(node)
    if hides_command and not (node.type == "heredoc_body" and _is_quoted_heredoc(node)):
        return "backticks are not allowed there"
    if node.type in ("variable_assignment", "for_statement"):
        name = _text(node.named_children[0])
        if name in exported or name.startswith(("BASH", "IFS", "TRIGGER_")) or _is_prefix(node):
            return f"it sets {name} for another program"
    if node.type == "file_redirect":
        return _redirect_fault(node)
    if node.type == "command":
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        return _command_fault([_literal(part) for part in parts])
    return None


def _is_prefix(assignment: Node) -> bool:
    return bool(assignment.parent and assignment.parent.type == "command")


def _is_quoted_heredoc(body: Node) -> bool:
    starts = [
        n for n in (body.parent.named_children if body.parent else []) if n.type == "heredoc_start"
    ]
    return any(_text(start)[0] in "'\"" for start in starts)


def _literal(node: Node) -> str | None:
    text = re.sub(r"\$(TRIGGER_STATE_DIR\b|\{TRIGGER_STATE_DIR\})", STATE_DIR, _text(node))
    double = "".join(re.findall(r'"[^"]*"', re.sub(r"^'[^']*'$", "", text)))
    bare = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
    if re.search(r'[$](?!")|`', double) or re.search(r"[$`*\[]|\{.*(,|\.\.).*\}", bare):
        return None
    # In an address, ? starts a query. Were it a wildcard, it could still not make an option.
    if "?" in bare and not re.match(r"[A-Za-z][^?]*/", text):
        return None
    try:
        return "".join(shlex.split(text))
    except ValueError:
        return None


def _in_state(path: str | None) -> bool:
    return path is not None and f"{posixpath.normpath(path)}/".startswith(f"{STATE_DIR}/")


def _redirect_fault(node: Node) -> str | None:
    operator = next(child.type for child in node.children if not child.is_named)
    targets = [_literal(each) for each in node.children_by_field_name("destination")]
    if len(targets) > 1:
        return "a redirection must come after a command's arguments"
    for target in targets:
        copies = operator.endswith("&") and target and target.isdigit()
        if not (operator == "<" or copies or target == "/dev/null" or _in_state(target)):
            return "it redirects output to a file outside $TRIGGER_STATE_DIR"
    return None


def _command_fault(words: Words) -> str | None:
    name, rest = words[0] or "a computed command", words[1:]
    if name in _HARMLESS.split():
        return None
    if name in _STATE_ONLY.split():
        paths = [word for word in rest if not re.fullmatch("-[afprv]+", word or "")]
        return None if all(map(_in_state, paths)) else f"{name} works only in $TRIGGER_STATE_DIR"
    if name not in _GUARDED:
        return f"{name} is not known to be read-only"
    return None if _GUARDED[name](rest) else f"this use of {name} is not known to be read-only"


def _none_is(pattern: str, words: Words, *, unknown_ok: bool = False) -> bool:
    return all(unknown_ok if w is None else not re.match(pattern, w) for w in words)


def _after_options(words: Words, with_value: str, alone: str) -> Words:
    while words and re.fullmatch(f"{with_value}|{alone}", words[0] or ""):
        words = words[2 if re.fullmatch(with_value, words[0] or "") else 1 :]
    return words or [None]


def _git(words: Words) -> bool:
    verb, *rest = _after_options(words, "-C", "--no-pager|-P")
    if None not in rest and re.fullmatch(_GIT_FORMS, " ".join(map(str, [verb, *rest]))):
        return True
    if verb in ("branch", "tag", "remote"):
        listing = verb != "remote" and bool({"--list", "-l", "--contains", "--merged"} & set(rest))
        return all(w and (re.fullmatch(_GIT_LISTS, w) or (listing and w[0] != "-")) for w in rest)
    unsafe = r"--output|--ext-diff|--op|-[A-Za-z]*O"
    return verb in _GIT.split() and _none_is(unsafe, rest, unknown_ok=verb != "grep")


def _kubectl(words: Words) -> bool:
    verb, *rest = _after_options(words, "-n|--namespace", "--namespace=.*|-A")
    reads = verb in _KUBECTL.split() or [verb, *rest[:1]] in (
        ["auth", "can-i"],
        ["rollout", "status"],
    )
    return reads and _none_is(
        r"--kubeconfig|--server|-s\b|--output-dir|--profile", rest, unknown_ok=True
    )


def _gh(words: Words) -> bool:
    words = _after_options(words, "-R|--repo", "--repo=.*")
    if words[:1] == ["api"]:
        rest = words[3:] if words[1:3] in (["-X", "GET"], ["--method", "GET"]) else words[1:]
        return _none_is(r"-[A-Za-z]*[XfF]|--(method|field|raw-field|input)", rest)
    if words == ["auth", "status"]:
        return True
    return bool(re.fullmatch(_GH, " ".join(map(str, words[:2]))))


def _sed(words: Words) -> bool:
    """Only as a pager: `sed -n 1,20p FILE`."""
    prints = len(words) > 1 and words[0] == "-n" and re.fullmatch(r"[0-9,$;p ]+", words[1] or "")
    return bool(prints) and _none_is("-", words[2:])


def _curl(words: Words) -> bool:
    plain = r"-[sSfLIi]+|--(silent|show-error|fail|location|head)|https?://\S+"
    valued = r"(-m|--max-time|--retry) [0-9]+|-o /dev/null|-w (%\{[a-z_]+\}|[\w \\:])+"
    while words and (word := words[0]):
        if re.fullmatch(valued, " ".join(map(str, words[:2]))) and None not in words[:2]:
            words = words[2:]
        elif re.fullmatch(plain, word):
            words = words[1:]
        else:
            return False
    return not words


_GUARDED: dict[str, Callable[[Words], bool]] = {
    "curl": _curl,
    "find": lambda words: _none_is(r"-(delete|exec|ok|fprint|fls)", words),
    "gh": _gh,
    "git": _git,
    "kubectl": _kubectl,
    "read": lambda words: all(re.fullmatch("-r|[a-z_]+", word or "") for word in words),
    "set": lambda words: all(re.fullmatch("-[euxo]+|pipefail", word or "") for word in words),
    "rg": lambda words: _none_is(r"--pre|--hostname-bin", words),
    "sed": _sed,
    "sort": lambda words: _none_is(r"-[A-Za-z]*o|--o|--co", words),
    "uniq": lambda words: all(word and word.startswith("-") for word in words),
}
