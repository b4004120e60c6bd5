"""`muster replay`'s answer, as JSON and as a summary."""

from collections import Counter

from rich.table import Table

from extender.model.device import ONE
from extender.model.json import Json
from extender.model.quantity import CPU, MEMORY
from extender.model.trace import Replayed, Step, card_index


def replay_json(replayed: Replayed) -> Json:
    return {
        "gpu_allocated_percent": round(replayed.percent(replayed.allocated), 4),
        "pods": [
            {
                "pod": pod.name,
                "node": tenant.node if tenant else None,
                "gpus": [card_index(grant.device) for grant in tenant.grants] if tenant else [],
            }
            for pod, tenant in replayed.steps
        ],
    }


def replay_table(replayed: Replayed) -> Table:
    table = Table(box=None, pad_edge=False, show_header=False)
    table.add_column(style="bold")
    table.add_column()
    steps, allocated = replayed.steps, replayed.allocated
    refused = [step for step in steps if not step.tenant]
    of_cards = f"{_cards(allocated)} of {replayed.cards:,} cards"
    table.add_row("GPU allocated", f"{replayed.percent(allocated):.2f}% ({of_cards})")
    table.add_row("GPU asked for", f"{replayed.percent(replayed.asked):.2f}%")
    for title, resource in ("CPU allocated", CPU), ("Memory allocated", MEMORY):
        used = sum(step.pod.demand.requests.get(resource, 0) for step in steps if step.tenant)
        total = sum(node.allocatable.get(resource, 0) for node in replayed.nodes)
        table.add_row(title, f"{100 * used / (total or 1):.2f}%")
    table.add_row("Pods placed", f"{len(steps) - len(refused):,} of {len(steps):,}")
    if refused:
        kinds = Counter(map(_kind, refused)).most_common()
        table.add_row("Found no room", ", ".join(f"{count:,} {kind}" for kind, count in kinds))
        first = steps.index(refused[0])
        before = replayed.percent(sum(step.asked for step in steps[:first]))
        table.add_row("First refusal", f"pod {first + 1:,}, with {before:.2f}% allocated")
    return table


def _cards(thousandths: int) -> str:
    return f"{thousandths / ONE:,.3f}".rstrip("0").rstrip(".")


def _kind(step: Step) -> str:
    if not step.asked:
        return "with no card"
    return "with a share" if step.asked < ONE else "with one card" if step.asked == ONE else "with several cards"
