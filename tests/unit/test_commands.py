"""Safe mode's guard on shell commands."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_triggers.policy.commands import objection

READS = [
    "git log --oneline -5 | head -3",
    "git -C sub --no-pager diff \"$(cat $TRIGGER_STATE_DIR/last)..HEAD\" -- '*.py'",
    "git branch -a --contains HEAD; git remote -v; git tag -l 'v*'",
    "kubectl -n team get pods -o json | jq '.items[] | .metadata.name'",
    "kubectl get pods -o jsonpath='{.items[*].metadata.name}' 2>&1",
    "gh pr list --state open && gh run view 7 --log-failed 2>/dev/null",
    "gh api repos/example/app/pulls --jq length",
    "grep -rn 'rm -rf' src/*.py | sort | uniq -c",
    "find . -name '*.py' -newer setup.py | wc -l",
    "sed -n '1,20p' README.md",
    'LAST=$(git rev-parse HEAD); echo "$LAST" >> "${TRIGGER_STATE_DIR}/seen"',
    "mkdir -p $TRIGGER_STATE_DIR/a && date | tee /state/a/b",
    "cat > /state/note <<'END'\n`not run` $(nor this)\nEND",
    "for f in a b; do if [ -f $f ]; then cat $f; fi; done",
    "curl -fsS https://example.com/health",
    "curl -s --max-time 10 -o /dev/null -w '%{http_code}' https://example.com",
    'set -euo pipefail; git grep -n "foo$" | while read -r line; do echo "$line"; done',
    "git remote get-url origin; git ls-remote origin main; git stash list; git config --get user.name",
    "gh -R a/b pr list; gh auth status; gh api -X GET repos/a/b/pulls?state=open",
    "mv -f /state/new $TRIGGER_STATE_DIR/old",
    "kubectl-trigger complete --summary 'rm -rf > nothing'",
]
WRITES = [
    "touch x",
    "echo x > x",
    "echo x >& x",
    "echo x > /state/../tmp/x",
    "echo x > /statement",
    "echo x > $HOME/x",
    "cat <<END\n`touch x`\nEND",
    "echo ${a:-`touch x`}",
    "cat <(touch x)",
    "python3 -c 'print(1)'",
    "sh -c ls",
    "/tmp/ls",
    "$(echo rm) x",
    "r''m x",
    "env rm x",
    "ls | xargs rm",
    "ls() { rm x; }",
    "PATH=/state ls",
    "PATH=/state; ls",
    "export GIT_PAGER=sh",
    "rm /state/a x",
    "cp --target-directory=/tmp /state/a",
    "git config user.name x",
    "git ls-remote origin --upload-pack=sh",
    "gh -R a/b pr close 1",
    "find . -delet?",
    "read PATH",
    "sed -i s/a/b/ x",
    "sed -n 'w x' y",
    "sort -uo x y",
    "uniq a b",
    "find . -delete",
    "find . '-del'ete",
    "find . -{name,delete}",
    "find . $FLAG",
    "find . >/dev/null -delete",
    "git push",
    "git commit -m x",
    "git branch new",
    "git branch -D old",
    "git remote add a b",
    "git -c core.pager=sh log",
    "git diff --output=x",
    "git grep -Osh x",
    "kubectl delete pod x",
    "kubectl -n get delete pod x",
    "kubectl exec x -- ls",
    "gh pr merge 1",
    "gh api -XDELETE repos/a/b",
    "gh api repos/a/b/issues -f title=x",
    "curl -d x https://example.com",
    "curl -so x https://example.com",
    "echo 'unclosed",
]


@pytest.mark.parametrize("command", READS)
def test_a_watchers_commands_pass(command):
    assert objection(command, {"PATH"}) is None


@pytest.mark.parametrize("command", WRITES)
def test_what_may_change_something_is_blocked(command):
    assert objection(command, {"PATH"})


@given(
    st.sampled_from([c for c in READS if "END" not in c]),
    st.sampled_from(WRITES),
    st.sampled_from(
        ["{0}; {1}", "{0} && {1}", "{0}\n{1}", "{1}\n{0}", "({1}) | {0}", '{0} "$({1})"']
    ),
)
def test_a_write_stays_blocked_in_any_company(read, write, form):
    if "unclosed" not in write:
        assert objection(form.format(read, write), {"PATH"})


def test_depth_and_length_cost_no_stack():
    assert objection("echo " + "$(echo " * 300 + "$(touch x)" + ")" * 300)
    assert "characters long" in objection("ls " * 50_000)
