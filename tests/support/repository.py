"""A repository on the git server in the cluster."""

from functools import cached_property

from testbed.git_server import TOKEN
from testbed.services import GIT_HOST, TESTBED


class Repository:
    token = TOKEN

    def __init__(self, name):
        self.http_url = f"http://{GIT_HOST}:8080/{name}.git"
        self.ssh_url = f"ssh://git@{GIT_HOST}:2222/srv/git/{name}.git"
        self._bare, self._clone = f"/srv/git/{name}.git", f"/tmp/{name}"
        self._run(
            f"git init -q --bare -b trunk {self._bare}; git clone -q {self._bare} {self._clone}"
        )
        self.commit("README.md", "first")

    def _run(self, script):
        return TESTBED.kubectl("exec", "deployment/git", "--", "sh", "-ec", script).stdout

    def commit(self, path, text):
        """Push a commit to trunk, and return its hash."""
        return self._run(
            f"cd {self._clone}; echo {text} > {path}; git add -A;"
            f"git -c user.name=test -c user.email=test@example.com commit -qm {text};"
            "git push -q origin HEAD:trunk; git rev-parse HEAD"
        ).strip()

    @cached_property
    def private_key(self):
        return self._run("cat ~/.ssh/client")

    @cached_property
    def known_hosts(self):
        return f"[{GIT_HOST}]:2222 {self._run('cat ~/.ssh/host.pub')}"
