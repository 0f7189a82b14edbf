"""What the demo, the tests, the benchmark and the chaos run share. None of it ships."""
