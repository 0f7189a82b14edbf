# Any program can be the agent. This one is a shell, so the prompt is a script.
apiVersion: agenttriggers.dev/v1alpha1
kind: Agent
metadata:
  name: shell
spec:
  runtime: Command
  command: [sh]
---
apiVersion: agenttriggers.dev/v1alpha1
kind: Trigger
metadata:
  name: counter
spec:
  title: Count to two
  agentRef: {name: shell}
  when: {after: 1s, every: 10s}
  # Once the count is two, every firing is a quiet skip.
  precheck:
    run: test "$(cat "$TRIGGER_STATE_DIR/count")" != 2
  prompt: |
    count=$(( $(cat "$TRIGGER_STATE_DIR/count" || echo 0) + 1 ))
    echo $count > "$TRIGGER_STATE_DIR/count"
    kubectl-trigger complete --summary "The count is $count."
