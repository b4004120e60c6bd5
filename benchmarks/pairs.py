"""Machines differ, so a figure is a ratio taken in one run, as the median of several pairs."""

import os
import statistics

PAIRS = int(os.environ.get("BENCH_PAIRS", 5))


def median_ratio(ours: list[float], theirs: list[float]) -> str:
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
