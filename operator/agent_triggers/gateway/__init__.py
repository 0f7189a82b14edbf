"""HTTP in the operator: the run API for pods, transcripts for users, and the probes."""
