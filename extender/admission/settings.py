"""What an operator can change about admission."""

from dataclasses import dataclass

from extender.placement.budget import DEFAULT_SECONDS


@dataclass(frozen=True, slots=True)
class Settings:
    scheduler_names: frozenset[str] = frozenset(["muster"])
    bind_timeout: float = 120.0
    search_budget: float = DEFAULT_SECONDS
    nominate: bool = True
    instance: str = "0"  # differs between runs, so that an earlier run's plan is never taken for the current one
