"""Agent Triggers: prompts with a clock attached, run by real agents in Kubernetes Jobs."""
