"""The two init containers that prepare a Workspace: fetch, then checkout."""
