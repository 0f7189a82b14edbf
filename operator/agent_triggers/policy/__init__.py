"""Pure decisions. The time is always an argument, and nothing here does I/O."""
