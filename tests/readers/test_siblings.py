"""Markings are read once for many pods. Each pod must still get what reading it alone would give."""

import pytest

from extender.readers.conventions.ignored import MARKS
from extender.readers.conventions.precedence import GANG_CONVENTIONS, read_markings, read_workload_markings
from extender.readers.conventions.reading import Marked
from extender.readers.conventions.siblings import read_pod_marking, read_workload_marking
from tests.makers import pod


def owned(kind, name, uid, **fields):
    raw = pod("p", **fields)
    raw["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "uid": uid, "controller": True}]
    return raw


def check(raw):
    assert read_pod_marking(raw["metadata"], raw["spec"], ()) == read_markings(raw["metadata"], raw["spec"])
    assert read_workload_marking(raw["metadata"], raw["spec"]) == read_workload_markings(raw["metadata"], raw["spec"])


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"size": 2},
        {"group": "g", "size": 2},
        {"schedulingGroup": {"podGroupName": "g"}},
        {"workloadRef": {"name": "w"}},
    ],
    ids=str,
)
def test_pods_that_differ_only_in_their_owner_keep_their_own(fields):
    for owner in [
        ("Job", "a", "1"),
        ("Job", "b", "2"),
        ("Job", "b", "3"),
        ("ReplicaSet", "b", "3"),
        ("Other", "b", "3"),
    ]:
        check(owned(*owner, **fields))
    check(pod("p", **fields))


def test_no_key_that_a_convention_asks_for_is_hidden_from_it(monkeypatch):
    asked, first = set(MARKS), Marked.first
    monkeypatch.setattr(Marked, "first", lambda self, *keys: asked.update(keys) or first(self, *keys))
    seen = set()
    while keys := asked - seen or ({"start"} - seen):
        for key in keys:
            seen.add(key)
            check(owned("StatefulSet", "s", "1", labels={key: "2"}))
    assert len(seen) > len(MARKS) + len(GANG_CONVENTIONS)
    for left_out in seen:
        check(owned("StatefulSet", "s", "1", labels={key: "2" for key in seen if key != left_out}))
