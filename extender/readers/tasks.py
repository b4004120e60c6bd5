"""Pods as the tasks of their groups, for another scheduler."""

from collections.abc import Iterable
from typing import Any

from extender.model.errors import InputError, suggestion
from extender.model.json import Json
from extender.model.pod import GroupKey, Phase
from extender.model.task import Task
from extender.readers.pods import read_pod
from extender.schemas.scalars import as_text


def read_groups(pods: Iterable[Json], name: str, notes: list[str]) -> dict[GroupKey, list[Task]]:
    """The group of this name, or else each that has a pod to place. Pods without a group go by their owner."""
    groups: dict[GroupKey, list[Task]] = {}
    wanted = set()
    for body in pods:
        task = _task(body)
        pod = task.pod
        key = GroupKey(pod.namespace, pod.marking.group or (pod.owner.name if pod.owner else pod.name))
        if pod.phase is Phase.ACTIVE:
            groups.setdefault(key, []).append(task)
            if (name in (key.name, str(key))) if name else not body["spec"].get("nodeName"):
                wanted.add(key)
    if not wanted:
        hint = suggestion(name, (key.name for key in groups))
        raise InputError(f"there is no group {name}{hint}" if name else "there is no pod to place")
    groups = {key: tasks for key, tasks in groups.items() if key in wanted}
    for key, tasks in groups.items():
        if faulty := next((task.pod for task in tasks if task.pod.marking.fault), None):
            raise InputError(f"pod {faulty.namespace}/{faulty.name}: {faulty.marking.fault}")
        if len(tasks) < (size := tasks[0].pod.marking.size or 0):
            notes.append(f"group {key} has only {len(tasks)} of its {size} members")
    return groups


def _task(body: Json) -> Task:
    """Read as if it had no node, or a running member would lose its claims and node rules."""
    spec = body["spec"]
    main = spec["containers"][0] if spec["containers"] else {}
    return Task(
        read_pod(body | {"spec": spec | {"nodeName": ""}}),
        str(main.get("image") or ""),
        _words(main.get("command")),
        _words(main.get("args")),
        max(spec.get("activeDeadlineSeconds") or 0, 0),
    )


def _words(given: Any) -> tuple[str, ...]:
    return tuple(str(as_text(word)) for word in (given if isinstance(given, list) else [given] if given else []))
