"""What the cluster holds: nodes, usage and reservations."""
