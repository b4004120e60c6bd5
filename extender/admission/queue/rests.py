"""Any pod that ends early may move the room that is reserved for a group. Such searches are spaced by their cost.

Otherwise the churn of a large cluster would keep one search going for good. A rest ends as soon as anyone else
asks for room, who might otherwise borrow what the resting group could have now. Groups with reserved room would end
each other's rests for ever, so one of them does that only once it has found a place, and is then searched for again.
"""

import math
import sys

from extender.admission.groups.group import Group, State
from extender.admission.timers import Timers

PAUSE, LONGEST = 9, 1.0  # times the last search's own time, and seconds


class Rests:
    def __init__(self) -> None:
        self.timers: Timers[Group] = Timers()
        self.found_place: set[Group] = set()  # while others rested
        self._last: dict[Group, tuple[float, float]] = {}  # when its last search ended, and the pause that is due

    def searched(self, group: Group, seconds: float, now: float) -> None:
        self._last[group] = now, min(PAUSE * seconds, LONGEST)

    def puts_off(self, group: Group, now: float) -> bool:
        """If so, `timers` has it until it has rested."""
        ended, pause = self._last.get(group, (now, 0.0))
        until = pause + (now if group.state is State.SEARCHING else ended)
        if until > now and group not in self.timers:
            self.timers.set(group, until)
        return until > now

    @property
    def under_way(self) -> bool:
        return self.timers.next() < math.inf

    def end_all(self) -> list[Group]:
        """Returns those whose search was put off."""
        return list(self.timers.expired(sys.float_info.max))

    def forget(self, group: Group) -> None:
        self._last.pop(group, None)
        self.found_place.discard(group)
        self.timers.cancel(group)
