# A one-shot. It stays afterwards, as Completed.
apiVersion: agenttriggers.dev/v1alpha1
kind: Trigger
metadata:
  name: hello
spec:
  title: Look around the pod
  prompt: Find out which operating system you are running on, and report it.
  when:
    after: 3s
