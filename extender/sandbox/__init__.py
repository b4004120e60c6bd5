"""A real control plane on loopback, with no Docker and no kubelet."""
