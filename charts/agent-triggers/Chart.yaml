apiVersion: v2
name: agent-triggers
description: Run coding agents on a schedule, exactly once, in capped and read-only Jobs
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
