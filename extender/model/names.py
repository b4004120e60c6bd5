"""Muster's annotations. Users and stored pods depend on this spelling."""

PREFIX = "muster.sched/"

GROUP = PREFIX + "group"
GROUP_SIZE = PREFIX + "group-size"
REQUIRED = PREFIX + "required"

# Written by Muster.
PLAN = PREFIX + "plan"
WAKE = PREFIX + "wake"
