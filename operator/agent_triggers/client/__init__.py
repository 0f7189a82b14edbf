"""Each thing that a user can do, once. The CLI only reads arguments and prints."""
