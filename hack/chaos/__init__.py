"""`make chaos`: fire through crashes, and count what fired twice or not at all."""
