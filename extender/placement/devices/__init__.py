"""The part of the search that chooses devices."""
