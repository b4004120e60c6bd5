"""Admission in virtual time, with a small stand-in for the API server. Tests play kube-scheduler's part."""

from dataclasses import replace
from itertools import count

from extender.admission.barrier import Call
from extender.admission.core import Admission
from extender.admission.effects import Announce, Answer, Commit, Evict, Mark, Report
from extender.admission.settings import Settings
from extender.cache.cluster import Cache
from extender.model.pod import Phase
from extender.readers.kinds import KINDS
from extender.readers.pods import read_pod
from tests.planning import flatten

OPEN = object()


class Simulation:
    def __init__(self, *objects, **settings):
        self.now = 1000.0
        self.cache = Cache()
        self.admission = Admission(self.cache, Settings(**settings))
        self.pods = {}
        self.answers = {}  # of each pod's latest bind call
        self.marks, self.events, self.reports, self.commits = [], [], [], []
        self.searches, self.cautions = 0, {}
        self.refuse_binding, self.refuse_eviction, self.evicted = set(), set(), []
        self.delay_binding, self.delayed = set(), []
        self._calls = {}
        self._numbers = count()
        self.add(objects)

    def add(self, *objects, settle=True):
        for raw in flatten(objects):
            if raw["kind"] == "Pod":
                self.store(replace(read_pod(raw), uid=f"uid-{next(self._numbers)}", created=self.now))
            else:
                api_group = raw.get("apiVersion", "").partition("/")[0]
                [kind] = (kind for kind in KINDS if kind.name in (raw["kind"], f"{raw['kind']}.{api_group}"))
                kind.store(self.cache, kind.key(raw["metadata"]), kind.read(raw))
        if settle:
            self.settle()

    def store(self, pod):
        self.pods[pod.name] = pod
        self.admission.set_pod(pod.uid, pod, self.now)

    def update(self, name, **changes):
        self.store(replace(self.pods[name], **changes))
        self.settle()

    def finish(self, *names):
        for name in names:
            self.update(name, phase=Phase.SUCCEEDED, finished=self.now)

    def delete(self, *names, settle=True):
        for name in names:
            self.admission.set_pod(self.pods.pop(name).uid, None, self.now)
        if settle:
            self.settle()

    def filter(self, name, offered=None):
        offer = self.admission.verbs.filter(self.pods[name], offered or list(self.cache.nodes), self.now)
        self.settle()
        return offer

    def bind(self, name, node=None):
        call = Call(next(self._numbers), self.pods[name].uid, node or self.pods[name].nominated)
        self._calls[name] = call
        self.answers[name] = OPEN
        self.admission.verbs.bind_opened(call, self.now)
        self.settle()
        return self.answers[name]

    def hang_up(self, name):
        self.admission.verbs.bind_closed(self._calls[name])
        self.answers[name] = "hung up"

    def schedule(self):
        """As a kube-scheduler that accepts every nomination."""
        while steered := [
            n for n, pod in self.pods.items() if pod.pending and pod.nominated and self.answers.get(n) is not OPEN
        ]:
            [node] = self.filter(steered[0], [self.pods[steered[0]].nominated]).passed
            self.bind(steered[0], node)
        return self.bound

    def wait(self, seconds):
        end = self.now + seconds
        while self.admission.next_deadline <= end:
            self.now = max(self.now, self.admission.next_deadline)
            self.settle()
        self.now = end
        self.settle()

    @property
    def bound(self):
        return {name: pod.node for name, pod in self.pods.items() if pod.occupies}

    @property
    def nominated(self):
        return {name: pod.nominated for name, pod in self.pods.items() if pod.pending and pod.nominated}

    def settle(self):
        for _ in range(200):
            effects = self.admission.step(self.now)
            for effect in effects:
                self._carry_out(effect)
            job = self.admission.next_job(self.now)
            if job:
                self.searches += 1
                self.admission.searched(job, job.run(), self.now)
            elif not effects:
                return
        raise AssertionError("admission does not come to rest")

    def _carry_out(self, effect):
        match effect:
            case Mark(pod=pod):
                self.marks.append(effect)
                if (stored := self.pods.get(pod.name)) and stored.uid == pod.uid:
                    refusal = effect.reason or stored.refusal
                    stored = replace(stored, group_gate=stored.group_gate and not effect.lift_gate)
                    self.store(replace(stored, plan=effect.plan, nominated=effect.nominated, refusal=refusal))
                self.admission.marked(pod.uid, self.now)
            case Commit(tenants=tenants):
                self.commits.append({tenant.pod.name: tenant.node for tenant in tenants})
                for tenant in tenants:
                    self._bind(tenant)
            case Answer(call=call, error=error):
                self.answers |= {name: error for name, latest in self._calls.items() if latest.id == call}
            case Evict(group=key, victims=victims):
                refusals = {pod.uid: "its budget is spent" for pod in victims if pod.name in self.refuse_eviction}
                for pod in () if refusals else victims:
                    self.evicted.append(pod.name)
                    self.store(replace(self.pods[pod.name], deleting=True))
                self.admission.evicted(key, {pod.uid: "its budget is spent" for pod in victims if refusals}, self.now)
            case Announce(kind="MarkingNotHonoured"):
                self.cautions[effect.pod.name] = effect.reason
            case Announce():
                self.events.append((effect.pod.name, effect.reason))
            case Report():
                self.reports.append(effect.milestone)

    def land_delayed_bindings(self):
        self.delay_binding = set()
        while self.delayed:
            self._bind(self.delayed.pop())
        self.settle()

    def _bind(self, tenant):
        name = tenant.pod.name
        if name in self.delay_binding:
            self.delayed.append(tenant)
        elif name in self.refuse_binding:
            self.admission.bound(tenant, f"the API server refused to bind {name}", self.now)
        else:
            self.admission.bound(tenant, "", self.now)
            ends = tenant.pod.deadline and self.now + tenant.pod.deadline
            self.store(
                replace(
                    self.pods[name],
                    node=tenant.node,
                    grants=tenant.grants,
                    ends=ends,
                    hold=tenant.hold,
                    seat=tenant.seat,
                    plan="",
                    nominated="",
                    refusal="",
                )
            )
