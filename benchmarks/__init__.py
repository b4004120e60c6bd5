"""Measurements of speed and packing. `python -m benchmarks` runs them; tests hold no timings."""
