"""How long the solver may run for one request. The solver keeps the time."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, CpSolver, CpSolverStatus

DEFAULT_SECONDS = 5.0


class Undecided(Exception):
    """The budget ran out with neither a placement nor a proof that there is none."""


class Budget:
    def __init__(self, seconds: float = DEFAULT_SECONDS, within: "Budget | None" = None) -> None:
        self.seconds = self.left = seconds
        self._within = within

    def part(self, share: float) -> "Budget":
        """What is spent from it is spent from this one too."""
        return Budget(min(self.left, self.seconds * share), self)

    def check(self) -> None:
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
        solver.parameters.max_time_in_seconds = max(self.left, 0.0)
        status = solver.solve(model)
        budget: Budget | None = self
        while budget:
            budget.left -= solver.wall_time
            budget = budget._within
        return status
