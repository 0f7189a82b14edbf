"""One adapter for each program that can be the agent."""
