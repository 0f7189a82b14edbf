"""Access to Kubernetes: requests, the cache, Leases and the work queues."""
