"""Which devices qualify for an ask: its driver, its selectors and its class, with classes of classes resolved."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache

from extender.cache.catalog import Catalog
from extender.model.claim import BUILT_IN_CLASS, Ask
from extender.model.device import is_gpu_driver
from extender.model.errors import suggestion
from extender.model.placement import Outcome, Verdict
from extender.model.pool import Pool, Unit
from extender.placement.devices.wear import sizes
from extender.selectors.cel import Failure, Selector
from extender.selectors.flat import compile_flat, flat_view
from extender.selectors.labels import selects

MAX_CLASS_DEPTH = 32
MIG_PROFILE = "mig-profile"


class Obstacle(Exception):
    """A pod's claims cannot be searched for as things stand."""

    def __init__(self, verdict: Verdict, reason: str) -> None:
        self.outcome = Outcome(verdict, f"is invalid: {reason}." if verdict is Verdict.INVALID else f"{reason}.")


@dataclass(frozen=True, slots=True, eq=False)
class Criteria:
    """All that is given must hold."""

    driver: str = ""
    selectors: tuple[Selector, ...] = ()
    whole_cards: bool = False
    any_of: tuple["Criteria", ...] | None = None  # classes

    def parts(self) -> list["Criteria"]:
        found = [self]
        for part in found:
            found += (inner for inner in part.any_of or () if inner not in found)
        return found

    def attributes(self) -> frozenset[str] | None:
        """Those that it reads, or None if that cannot be told."""
        names = {MIG_PROFILE} if any(part.whole_cards for part in self.parts()) else set()
        for selector in (selector for part in self.parts() for selector in part.selectors):
            if selector.names is None:
                return None
            names |= selector.names
        return frozenset(names)


class Classes:
    def __init__(self, catalog: Catalog) -> None:
        self._classes = catalog.classes
        self._resolved: dict[str, Criteria] = {}

    def criteria(self, ask: Ask) -> Criteria:
        of_class = (self._class(ask.device_class, ()),) if ask.device_class else None
        return Criteria(ask.driver, tuple(map(compile_flat, ask.selectors)), any_of=of_class)

    def _class(self, name: str, path: tuple[str, ...]) -> Criteria:
        if name in path:
            raise Obstacle(
                Verdict.INVALID, f"ClaimClasses form a cycle: {' > '.join([*path[path.index(name) :], name])}"
            )
        if len(path) >= MAX_CLASS_DEPTH:
            raise Obstacle(Verdict.INVALID, f"ClaimClass {path[0]} is nested deeper than {MAX_CLASS_DEPTH}")
        if name not in self._resolved:
            self._resolved[name] = self._resolve(name, (*path, name))
        return self._resolved[name]

    def _resolve(self, name: str, path: tuple[str, ...]) -> Criteria:
        own = self._classes.get(name)
        if own is None and name == BUILT_IN_CLASS:
            return Criteria(whole_cards=True)
        if own is None:
            hint = suggestion(name, [*self._classes, BUILT_IN_CLASS]).rstrip("?").replace("did you mean", "there is")
            raise Obstacle(Verdict.WAITING, f"waits for ClaimClass {name}, which does not exist{hint}")
        if own.fault:
            raise Obstacle(Verdict.INVALID, f"ClaimClass {name}: {own.fault.rstrip('.')}")
        inner = None
        if own.class_selector is not None:
            others = (c.name for c in self._classes.values() if c is not own and selects(own.class_selector, c.labels))
            inner = tuple(self._class(other, path) for other in sorted(others))
        return Criteria(own.driver, (compile_flat(own.selector),) if own.selector else (), any_of=inner)


class Judge:
    def __init__(self) -> None:
        self.failures: dict[Selector, Failure] = {}  # the first of each selector, but a real error before a missing key

    def qualifies(self, criteria: Criteria, pool: Pool, unit: Unit, device: int) -> bool:
        known: dict[Criteria, bool] = {}

        def holds(part: Criteria) -> bool:
            if part not in known:
                known[part] = (
                    part.driver in ("", pool.key.driver)
                    and (not part.whole_cards or is_whole_card(pool, unit, device))
                    and (part.any_of is None or any(map(holds, part.any_of)))
                    and all(self._selects(selector, unit, device) for selector in part.selectors)
                )
            return known[part]

        return holds(criteria)

    def _selects(self, selector: Selector, unit: Unit, device: int) -> bool:
        view = flat_view(unit.attributes_of(device), unit.frame.devices[device].capacity)
        read = view.keys() if selector.names is None else selector.names & view.keys()
        result = _evaluate(selector, frozenset((name, view[name], type(view[name])) for name in read))
        if isinstance(result, Failure) and (selector not in self.failures or self.failures[selector].missing):
            self.failures[selector] = result
        return result is True


@lru_cache(maxsize=65536)
def _evaluate(selector: Selector, read: frozenset[tuple[str, Hashable, type]]) -> bool | Failure:
    """Once for each kind of device: those that agree in what the selector reads."""
    return selector.evaluate({name: value for name, value, _ in read})


def is_whole_card(pool: Pool, unit: Unit, device: int) -> bool:
    if not is_gpu_driver(pool.key.driver) or unit.attribute(device, MIG_PROFILE) is not None:
        return False
    size = sizes(unit.frame)
    return size[device] == max(size)
