"""Spaces admission's steps under a steady stream of events, so that each step takes several and sends writes together.

That saves Muster and the API server much waking up. Short bursts, such as one group's, are not slowed.
"""

GAP, BURST = 0.03, 20


class Pace:
    def __init__(self) -> None:
        self._paid_until = 0.0

    def pause(self, now: float) -> float:
        """Before the next step."""
        self._paid_until = min(max(self._paid_until, now) + GAP, now + (BURST + 1) * GAP)
        return max(0.0, self._paid_until - now - BURST * GAP)
