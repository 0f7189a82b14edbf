"""Where transcripts are kept: a bucket, or the archive workload and its volume."""
