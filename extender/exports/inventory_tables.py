"""The inventory for a terminal: one table of nodes, and one of devices."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from extender.cache.inventory import Inventory
from extender.exports.allocation import quantities
from extender.exports.plan import plain
from extender.model.device import ONE
from extender.model.inventory import PROFILE, Holder, Item, NodeStock, State, Tally
from extender.model.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, format_amount, format_millis
from extender.model.words import listed, plural

Row = Sequence[str]


def inventory_tables(inventory: Inventory) -> list[str]:
    nodes = _table(("NODE", "FREE CPU", "FREE MEMORY", "FREE STORAGE", "FREE GPUS", "PROCESSOR"), _nodes(inventory))
    rows = [row for stock in inventory.nodes for row in _devices(stock)]
    rows += (_device("(shared)", item) for item in inventory.shared)
    return [nodes, _table(("NODE", "DEVICE", "MODEL", "STATE", "FREE", "HOLDERS"), rows)] if rows else [nodes]


def _table(titles: Row, rows: Iterable[Row]) -> str:
    """Padded by hand, since Rich's tables are too slow for a row a card."""
    cells = [[text if text.isprintable() else str(plain(text)) for text in row] for row in (titles, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ((text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)) for row in cells)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def _nodes(inventory: Inventory) -> Iterator[Row]:
    for stock in inventory.nodes:
        host, gpus, cpu = stock.host, stock.gpus, stock.resource(CPU)
        processor = (
            host.cpu_model,
            host.cores and plural(host.cores, "core"),
            host.threads and f"{host.threads} vCPUs",
        )
        yield (
            stock.name + " (cordoned)" * stock.cordoned,
            f"{format_amount(CPU, cpu.free)}/{format_amount(CPU, cpu.total)}",
            _gibibytes(stock.resource(MEMORY)),
            f"{_gibibytes(stock.resource(EPHEMERAL_STORAGE))} {host.storage_type}".strip("- ") or "-",
            f"{gpus.free}/{gpus.total}" if gpus.total else "?" if stock.set_aside else "-",
            ", ".join(str(part) for part in processor if part) or "-",
        )


def _devices(stock: NodeStock) -> Iterator[Row]:
    """Cards that cannot be told apart share a row. So do the partitions that are only ways to cut a card."""
    unnamed = [card for card in stock.cards if not card.pool or (stock.by_count and _by_count(card))]
    if unnamed or stock.by_count:
        models = ", ".join(dict.fromkeys(card.model for card in unnamed if card.model)) or "-"
        free = f"{sum(card.free for card in unnamed)}/{len(unnamed)} cards"
        yield stock.name, "-", models, "only the count is known", free, _holders(stock.by_count)
    for card in stock.cards:
        if not any(card is other for other in unnamed):
            yield _device(stock.name, card)
            shown = [part for part in card.partitions if part.used or card.split]
            yield from (_device(stock.name, part, "  ") for part in shown)
            if rest := [part for part in card.partitions if not (part.used or card.split)]:
                free = f"{sum(part.free for part in rest)}/{len(rest)}"
                yield stock.name, f"  {plural(len(rest), 'unused partition')}", "", "", free, ""
    yield from (_device(stock.name, item) for item in (*stock.devices, *stock.removed))


def _by_count(card: Item) -> bool:
    return card.state in (State.UNKNOWN, State.HELD) and not any(item.holders for item in (card, *card.partitions))


def _device(place: str, item: Item, indent: str = "") -> Row:
    model = str(item.attributes.get(PROFILE) or item.model or (item.pool.driver if item.pool else ""))
    free = ", ".join(_amount(name, tally) for name, tally in item.capacity.items())
    return place, indent + item.name, model, item.state, free, _holders(item.holders)


def _amount(name: str, tally: Tally) -> str:
    if name == MEMORY:
        return _gibibytes(Tally(tally.total // ONE, tally.used // ONE))
    return f"{format_millis(name, tally.free)}/{format_millis(name, tally.total)} {name}"


def _gibibytes(tally: Tally) -> str:
    free, total = (f"{size * 10 // 2**30 / 10:.1f}".removesuffix(".0") for size in (tally.free, tally.total))
    return f"{free}/{total}Gi" if tally.total else "-"


def _holders(holders: Sequence[Holder]) -> str:
    return listed([_holder(holder) for holder in holders], ", ", most=8)


def _holder(holder: Holder) -> str:
    shares = ", ".join(quantities(holder.amounts or {}).values())
    return f"{holder.namespace}/{holder.pod or holder.claim}" + (f" ({shares})" if shares else "")
