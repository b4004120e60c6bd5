"""`muster plan`'s answer, as JSON and as a table."""

from collections.abc import Sequence
from itertools import groupby

from rich.table import Table
from rich.text import Text

from extender.admission.dry_run import Decision
from extender.model.json import Json
from extender.model.placement import Verdict

_COLOURS = {Verdict.PLACED: "green", Verdict.NEVER_FITS: "red", Verdict.INVALID: "red"}


def plan_json(decisions: Sequence[Decision]) -> Json:
    return {
        "groups": [
            {
                "namespace": decision.group.namespace,
                "name": decision.group.name,
                "verdict": decision.verdict.value,
                "reason": decision.reason,
                "members": [{"pod": t.pod.name, "node": t.node, "devices": []} for t in decision.tenants],
                "unplaced": list(decision.unplaced),
            }
            for decision in decisions
        ]
    }


def plan_table(decisions: Sequence[Decision]) -> Table:
    """A row a node. Cells are Text, so that brackets in a name are not taken for markup."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in ("GROUP", "VERDICT", "NODE", "PODS"):
        table.add_column(title, overflow="fold")
    for decision in decisions:
        by_node = sorted(decision.tenants, key=lambda tenant: (len(tenant.node), tenant.node))
        rows = [(node, [t.pod.name for t in tenants]) for node, tenants in groupby(by_node, lambda t: t.node)]
        if decision.unplaced:
            rows.append(("-", _some(decision.unplaced)))
        heading = plain(str(decision.group)), Text(decision.verdict, _COLOURS.get(decision.verdict, "yellow"))
        for node, pods in rows:
            table.add_row(*heading, plain(node), plain(", ".join(pods)))
            heading = Text(), Text()
    return table


def plain(text: str) -> Text:
    """Control characters from a file must not reach the terminal."""
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in text))


def _some(names: Sequence[str]) -> list[str]:
    return list(names) if len(names) <= 8 else [*names[:6], f"and {len(names) - 6} more"]
