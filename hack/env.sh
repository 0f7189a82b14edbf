# shellcheck shell=bash
# Shared by the scripts in hack/: where things live, and which kind of cluster this machine runs.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/agent-triggers
TOOLS=$CACHE/tools
STATE=${NODE_STATE:-/var/tmp/agent-triggers} # short, because it holds a Unix socket
export PATH=$ROOT/.venv/bin:$TOOLS/bin:$PATH:/usr/sbin:/sbin
export KUBECONFIG=$STATE/admin.conf KUBECACHEDIR=$STATE/kube-cache

say() { printf '==> %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }

# quietly COMMAND...: show the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

# Prints "kind" or "node": the script in hack/ that runs the cluster.
driver() {
  if [ -f "$STATE/driver" ]; then
    cat "$STATE/driver"
  elif docker info >/dev/null 2>&1; then
    echo kind
  elif [ "$(id -u)" = 0 ] && [ -d /sys/fs/cgroup/memory ] && command -v apt-get >/dev/null; then
    echo node
  else
    die "no way to run a cluster here. Install and start Docker (https://docs.docker.com/get-docker/)," \
      "or run as root on Debian 12 with cgroup v1."
  fi
}

# apt_install PACKAGE...: install the Debian packages that are missing.
apt_install() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" = $# ] && return
  say "Installing $*"
  apt-get update -qq >/dev/null 2>&1 || true # one unreachable source must not stop the install
  DEBIAN_FRONTEND=noninteractive quietly apt-get install -y -qq --no-install-recommends "$@"
}
