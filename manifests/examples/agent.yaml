# What a Trigger without agentRef uses. Make the Secret with:
#   kubectl create secret generic anthropic --from-file=api-key=PATH
apiVersion: agenttriggers.dev/v1alpha1
kind: Agent
metadata:
  name: default
spec:
  runtime: ClaudeCode
  accounts:
    - secretRef: {name: anthropic}
