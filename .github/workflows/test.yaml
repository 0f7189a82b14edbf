name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  kind:
    # The runner has a Docker engine, so `make test` uses kind.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test
      - name: Operator logs
        if: failure()
        run: >-
          hack/in-cluster kubectl logs -n agent-triggers
          -l app.kubernetes.io/name=agent-triggers --prefix --tail 500
