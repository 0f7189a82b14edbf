"""The public contract: resource models, names and the run API's messages."""
