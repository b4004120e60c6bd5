"""How long one search may take. This is the only place in the core that reads a clock."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic, thread_time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, CpSolver, CpSolverStatus

DEFAULT_SECONDS = 5.0
LEAST_SECONDS = 0.5  # a budget of 0 switches off the exact search, and still places what is easy


class Undecided(Exception):
    """The budget ran out with neither a placement nor a proof that there is none."""


class Interrupted(Exception):
    """The search has used its time slice, or was cancelled. Nothing that it found so far counts."""


class Deadline:
    """Every loop whose length a user controls calls `check`.

    The slice counts this thread's processor time, so that a busy host does not make an easy search look hard.
    """

    def __init__(
        self, seconds: float = math.inf, time_slice: float = math.inf, give_up: Callable[[], bool] = bool
    ) -> None:
        self.time_slice = time_slice
        self.used = 0.0  # seconds of processor time, once the search has ended
        self._give_up = give_up
        self._cancelled = False
        self._solver: CpSolver | None = None
        self.start(seconds)

    def start(self, seconds: float) -> None:
        """In the thread that searches."""
        self._ends, self._began = monotonic() + seconds, thread_time()
        self._unspent_at = -math.inf  # when it would have begun, had it had the processor throughout

    def stop(self) -> None:
        """In the same thread."""
        self.used = self.spent

    @property
    def spent(self) -> float:
        return thread_time() - self._began

    @property
    def passed(self) -> bool:
        return monotonic() > self._ends

    def check(self) -> None:
        now = monotonic()
        # Reading the processor's time is a system call, and it cannot have run faster than the clock.
        if self._cancelled or (now - self._unspent_at > self.time_slice and self._overspent(now)):
            raise Interrupted
        if now > self._ends or self._give_up():
            raise Undecided

    def _overspent(self, now: float) -> bool:
        self._unspent_at = now - (spent := self.spent)
        return spent > self.time_slice

    def cancel(self) -> None:
        """From any thread."""
        self._cancelled = True
        if solver := self._solver:
            solver.stop_search()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work that is done once for all searches."""
        wall, own = monotonic(), thread_time()
        yield
        self._ends += monotonic() - wall
        self._began += thread_time() - own

    def solve(self, solver: "CpSolver", model: "CpModel", seconds: float) -> "CpSolverStatus":
        seconds, of_slice = max(min(seconds, self._ends - monotonic()), 0.0), max(self.time_slice - self.spent, 0.0)
        solver.parameters.max_time_in_seconds = min(seconds, of_slice)
        self._solver = solver
        status = solver.solve(model)
        self._solver = None
        # CP-SAT stops a little early if it does not expect to finish its next step in time.
        cut_off = status.name in ("UNKNOWN", "FEASIBLE") and solver.wall_time > of_slice / 2
        if self._cancelled or (of_slice < seconds and (cut_off or status.name == "UNKNOWN")):
            raise Interrupted
        return status


NO_DEADLINE = Deadline()


class Budget:
    """The solver's time, which tries at a preference share, and the deadline for all of the search's work."""

    def __init__(
        self, seconds: float = DEFAULT_SECONDS, within: "Budget | None" = None, deadline: Deadline | None = None
    ) -> None:
        self.seconds = self.left = seconds
        self.deadline: Deadline = deadline or (within.deadline if within else Deadline(max(seconds, LEAST_SECONDS)))
        self._within = within

    def part(self, share: float) -> "Budget":
        """What is spent from it is spent from this one too."""
        return Budget(min(self.left, self.seconds * share), self)

    def check(self) -> None:
        self.deadline.check()
        if self.left <= 0:
            raise Undecided

    def solver(self) -> "CpSolver":
        from ortools.sat.python.cp_model import CpSolver  # half a second that most runs of `plan` do not need

        solver = CpSolver()
        solver.parameters.num_workers = 1  # deterministic
        solver.parameters.linearization_level = 2  # counting arguments are what refutes a tight packing
        solver.parameters.catch_sigint_signal = False
        return solver

    def solve(self, solver: "CpSolver", model: "CpModel") -> "CpSolverStatus":
        status = self.deadline.solve(solver, model, self.left)
        budget: Budget | None = self
        while budget:
            budget.left -= solver.wall_time
            budget = budget._within
        return status
