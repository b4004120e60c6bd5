"""Feeds events to admission and carries out its effects."""
