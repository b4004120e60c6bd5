"""Why a selector matches nothing, where the cause is likely a slip in it."""

from extender.cache.catalog import Catalog
from extender.model.errors import suggestion
from extender.placement.devices.criteria import Criteria
from extender.placement.devices.judge import Judge


def selector_hint(catalog: Catalog, criteria: Criteria, judge: Judge) -> str:
    """In parentheses, or nothing."""
    for selector in (selector for part in criteria.parts() for selector in part.selectors):
        failure = judge.failures.get(selector)
        if failure and not failure.missing:
            return f" (the selector fails: {failure.message})"
        if failure and (unknown := min((selector.names or {failure.missing}) - catalog.attribute_names, default="")):
            return f" (no device has the attribute {unknown}{suggestion(unknown, sorted(catalog.attribute_names))})"
    return ""
