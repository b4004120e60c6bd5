"""The search. It has no I/O and no clock."""
