"""What is wrong with the pools, classes and node labels that a catalog was made from."""

from extender.cache.catalog import Catalog


def device_faults(catalog: Catalog) -> list[str]:
    """One line each. Like nodes share a line, since a thousand of them repeat one mistake."""
    faults = [f"pool {key.name} is set aside: {fault}" for key, fault in catalog.shelves.set_aside.items()]
    faults += (f"class {one.name} is set aside: {one.fault}" for one in catalog.classes.values() if one.fault)
    noted: dict[str, list[str]] = {}
    for node in catalog.nodes.nodes:
        for note in node.card_notes:
            noted.setdefault(note, []).append(node.name)
    for note, (first, *others) in noted.items():
        faults.append(f"node {first}{f' (and {len(others)} more)' if others else ''}: {note}")
    return faults
