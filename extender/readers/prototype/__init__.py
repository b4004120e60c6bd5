"""Objects of designs that never shipped, as the Muster objects that say the same."""
