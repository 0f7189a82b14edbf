# Review main every hour, but pay for a model only when something has landed.
apiVersion: agenttriggers.dev/v1alpha1
kind: Workspace
metadata:
  name: app
spec:
  git:
    url: https://github.com/example/app
    secretRef: {name: app-git} # key: token
---
apiVersion: agenttriggers.dev/v1alpha1
kind: Trigger
metadata:
  name: review-main
spec:
  title: Review main
  when: {every: 1h}
  workspaceRef: {name: app}
  precheck:
    run: test "$(git rev-parse origin/main)" != "$(cat "$TRIGGER_STATE_DIR/last-reviewed")"
  prompt: |
    Review what landed on main since the commit in $TRIGGER_STATE_DIR/last-reviewed, then write
    the new head there. Ask for attention only for a bug that should not wait.
