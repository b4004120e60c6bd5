"""Which queue a pending group is in, and what its Bindings record of that."""

from collections.abc import Sequence

from extender.admission.groups.roster import Standing
from extender.cache.cluster import Cache
from extender.cache.quota.tree import QueueTree
from extender.cache.quota.view import protects
from extender.model import names
from extender.model.duration import format_duration
from extender.model.frozen import copy_with
from extender.model.placement import Cause, Outcome, Tenant, Verdict
from extender.model.pod import Pod
from extender.model.queue import Charged
from extender.model.words import listed


def in_queue(standing: Standing, waiting: Sequence[Pod], tree: QueueTree) -> Standing:
    """A stopped queue still lets a half-bound group complete itself."""
    if not waiting:
        return standing
    queue, obstacle = queue_for(waiting, tree, starts=not standing.missing)
    invalid = standing.held and standing.held.verdict is Verdict.INVALID
    if promotions := tree.spec(queue).promoted:
        key, made = waiting[0].group_key, min(standing.since, *(pod.created for pod in waiting))
        places = (-at for at, (*named, by) in enumerate(promotions) if tuple(named) == key[:2] and made <= by)
        standing = copy_with(standing, promoted=next((len(promotions) + place for place in places), 0))
    return copy_with(standing, queue=queue, held=standing.held if invalid else obstacle or standing.held)


def queue_for(pods: Sequence[Pod], tree: QueueTree, starts: bool = True) -> tuple[str, Outcome | None]:
    """And why they cannot start there, if so."""
    homes = list({tree.home(pod.account) for pod in {id(pod.marking): pod for pod in pods}.values()})
    if len(homes) > 1:
        homes.sort(key=str)
    queue = homes[0].queue
    if home := next((home for home in homes if home.verdict is Verdict.INVALID), None):
        return queue, Outcome(Verdict.INVALID, f"is invalid: {home.problem}.", cause=Cause.INVALID)
    if home := next((home for home in homes if home.verdict), None):
        return queue, Outcome(Verdict.WAITING, f"waits for {home.problem}.", cause=Cause.QUEUE)
    if len(homes) > 1:
        split = f"its members disagree on {names.QUEUE}: {listed([home.queue for home in homes], ' and ')}"
        return queue, Outcome(Verdict.INVALID, f"is invalid: {split}.", cause=Cause.INVALID)
    stated = (
        max((pod.marking.terms.sharing.duration or 0.0 for pod in pods), default=0.0) if tree.has_durations else 0.0
    )
    if stated > (most := tree.inherited(queue, "max_duration") or stated):
        too_long = f"{names.DURATION} is {format_duration(stated)}, and queue {queue}'s maxDuration is "
        return queue, Outcome(Verdict.INVALID, f"is invalid: {too_long}{format_duration(most)}.", cause=Cause.INVALID)
    if starts and (stopped := tree.stopped_at(queue)):
        return queue, Outcome(Verdict.WAITING, f"waits for queue {stopped}, which is stopped.", cause=Cause.QUEUE)
    return queue, None


def with_charges(tenants: Sequence[Tenant], cache: Cache) -> tuple[Tenant, ...]:
    """An implicit queue is not named, so that a Queue made later for its namespace is charged for these pods."""
    if not cache.books.in_use:
        return tuple(tenants)
    tree, pods = cache.queue_tree, [cache.pods.get(tenant.pod.uid, tenant.pod) for tenant in tenants]
    queue = tree.home(pods[0].account).queue
    charged = Charged(queue if queue in tree.specs else "", protects(pods, tree))
    return tuple([copy_with(tenant, charged=charged) for tenant in tenants])
