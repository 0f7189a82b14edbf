"""The reconcilers. Each compares what is with what should be, and makes the next write."""
