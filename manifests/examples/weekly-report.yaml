# Mondays at 09:00 in Berlin, summer and winter. A report that is a day late is skipped.
apiVersion: agenttriggers.dev/v1alpha1
kind: Trigger
metadata:
  name: weekly-report
spec:
  title: Weekly report
  when: {cron: 0 9 * * mon, timezone: Europe/Berlin}
  catchUp: 1d
  workspaceRef: {name: app}
  variables: {AUDIENCE: the support team}
  limits: {maxRuntime: 20m}
  retry: {toleratedFailures: 1}
  prompt: Summarise the last seven days of commits for {{AUDIENCE}}.
