"""Where the modules, names and members of release 0.1.0 have gone."""

_A, _P, _ADAPTED = "extender.admission", "extender.placement", "extender.compat.adapters"

# The modules that now have its names.
MOVED = {
    f"{_A}.barrier": f"{_A}.binding.barrier",
    f"{_A}.claims": f"{_A}.binding.claims",
    f"{_A}.dry_run": "extender.simulation.dry_run",
    f"{_A}.enrolment": f"{_A}.groups.membership",
    f"{_A}.group": f"{_A}.groups.group {_A}.queue.order",
    f"{_A}.half_bound": f"{_A}.binding.half_bound",
    f"{_A}.herd": f"{_A}.binding.backlog",
    f"{_A}.holds": f"{_A}.reservations.expected",
    f"{_A}.idle_room": f"{_A}.reservations.idle",
    f"{_A}.inquiry": f"{_A}.status.inquiry",
    f"{_A}.job": f"{_A}.planning.job",
    f"{_A}.keepers": f"{_A}.queue.starvation",
    f"{_A}.kept_room": f"{_A}.reservations.reservations",
    f"{_A}.lifecycle": f"{_A}.binding.gathering",
    f"{_A}.line": f"{_A}.queue.active",
    f"{_A}.marks": f"{_A}.binding.marks",
    f"{_A}.notices": f"{_A}.status.notices",
    f"{_A}.parked": f"{_A}.queue.unschedulable",
    f"{_A}.plans": f"{_A}.binding.plans",
    f"{_A}.preempting": f"{_A}.eviction.preemptions",
    f"{_A}.quorum": f"{_A}.groups.quorum",
    f"{_A}.replay": "extender.simulation.replay",
    f"{_A}.roster": f"{_A}.groups.roster",
    f"{_A}.stalls": f"{_A}.binding.stalls",
    f"{_A}.through": f"{_A}.binding.pass_through {_A}.groups.membership",
    f"{_A}.thwarted": f"{_A}.eviction.retries",
    f"{_A}.vetoes": f"{_A}.groups.vetoes",
    "extender.cli.intents": "extender.readers.flare.decisions",
    f"{_P}.alone": f"{_P}.solver.single",
    f"{_P}.arrange": f"{_P}.solver.arrange",
    f"{_P}.bounds": f"{_P}.solver.bounds",
    f"{_P}.domains": f"{_P}.solver.domains",
    f"{_P}.greedy": f"{_P}.solver.greedy",
    f"{_P}.keeping": f"{_P}.room.reserving",
    f"{_P}.objectives": f"{_P}.problem.objectives",
    f"{_P}.packing": f"{_P}.scoring.packing {_P}.solver.ranking",
    f"{_P}.pod_rules": f"{_P}.problem.pod_rules",
    f"{_P}.preemption": f"{_P}.room.preemption {_P}.room.choice",
    f"{_P}.prices": f"{_P}.scoring.prices",
    f"{_P}.rules": f"{_P}.problem.rules",
    f"{_P}.shapes": f"{_P}.problem.shapes",
    f"{_P}.solve": f"{_P}.solver.solve",
    f"{_P}.stranding": f"{_P}.solver.stranding",
    f"{_P}.topology": f"{_P}.solver.topology {_P}.problem.topology",
    f"{_P}.victims": f"{_P}.room.victims",
}
MOVED_PACKAGES = {
    f"{_P}.advice": f"{_P}.explain",
    f"{_P}.exact": f"{_P}.solver.exact",
    f"{_P}.fragmentation": f"{_P}.scoring.fragmentation",
}


def _adapted(*names: str) -> dict[str, str]:
    return {name: f"{_ADAPTED}:{name}" for name in names}


# By released module: the names that are not found under the same name in the modules above.
RENAMED = {
    f"{_A}.claims": {"Sweeper": f"{_A}.binding.claims:ClaimCleanup"},
    f"{_A}.enrolment": _adapted("Enrolment"),
    f"{_A}.herd": {"Herd": f"{_A}.binding.backlog:SchedulerBacklog"},
    f"{_A}.holds": _adapted("Holds"),
    f"{_A}.job": _adapted("Result"),
    f"{_A}.keepers": {"FirstInLine": f"{_A}.queue.starvation:Starvation"},
    f"{_A}.kept_room": _adapted("KeptRoom"),
    f"{_A}.lifecycle": _adapted("Lifecycle")
    | {"UNDECIDED_REST": f"{_A}.planning.planner:UNDECIDED_BACK_OFF"}
    | {f"{which}_REST": f"{_A}.transitions:{which}_BACK_OFF" for which in ("FIRST", "LONGEST")},
    f"{_A}.line": {"Line": f"{_A}.queue.active:ActiveQueue"},
    f"{_A}.parked": _adapted("Parked"),
    f"{_A}.plans": _adapted("Plans"),
    f"{_A}.preempting": {"Preempting": f"{_A}.eviction.preemptions:Preemptions"},
    f"{_A}.queue": _adapted("Queue") | {"Job": f"{_A}.planning.job:Job"},
    f"{_A}.through": _adapted("Through", "rank_of"),
    f"{_A}.thwarted": {"Thwarted": f"{_A}.eviction.retries:PreemptionRetries", "REST": f"{_A}.eviction.retries:PAUSE"},
    f"{_A}.verbs": _adapted("Verbs"),
    f"{_P}.alone": _adapted("place_alone"),
    f"{_P}.keeping": {
        "Kept": f"{_P}.room.reserving:Reservation",
        "room_to_keep": f"{_P}.room.reserving:room_to_reserve",
    },
    f"{_P}.preemption": _adapted("Rights", "preempt")
    | {f"MOST_LOTS_TO_{what}": f"{_P}.room.choice:MOST_SETS_TO_{what}" for what in ("COMBINE", "SEARCH")},
    f"{_P}.problem": {
        name: f"{_P}.problem.problem:{name}" for name in ("Shape", "Wish", "Problem", "Solution", "placed")
    },
    f"{_P}.search": {"seat": f"{_P}.search:tenants_of"},
    f"{_P}.topology": _adapted("add_topology"),
    f"{_P}.victims": _adapted("Lot", "in_the_way_of", "lots_below"),
    "extender.cli.asking": {"PATIENCE": "extender.client:PATIENCE"} | _adapted("ask"),
    "extender.cli.explain": {"TRIAL_SECONDS": "extender.api:TRIAL_SECONDS"},
    "extender.kube.pages": _adapted("decode_pod"),
    "extender.runtime.inquiries": _adapted("GROUPS_AT_A_TIME"),
    "extender.readers.conventions.kueue": {"with_topology": "extender.readers.conventions.topology:with_topology"},
}

# By module and class: the released members of objects that Muster itself hands out. Each is an attribute or an adapter.
MEMBERS = {
    "extender.cache.volumes": {"Volumes": _adapted("ties")},
    f"{_A}.groups.group": {"Group": _adapted("rank", "wording")},
    f"{_A}.planning.results": {
        "Placed Refused Preempts GaveWay Deferred": _adapted("outcome", "kept", "victims", "gives_way")
    },
    f"{_A}.queue.queue": {"Queue": {"due": "active", "kept": f"{_ADAPTED}:kept_room"} | _adapted("start", "parked")},
    f"{_P}.room.preemption": {"Rights": {"priority": "policy.priority"}},
}
