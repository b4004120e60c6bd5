"""Whether a selector picks an object."""
