"""Pydantic shapes of what others send or store."""
