"""A seeded run with faults on the real control plane: `python -m tests.e2e.faults`."""
