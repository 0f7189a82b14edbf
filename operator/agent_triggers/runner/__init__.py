"""What runs inside a run's pod. It loads only the standard library and the agent's own SDK."""
