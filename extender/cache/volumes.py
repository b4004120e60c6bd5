"""Which nodes a pod's volumes tie it to."""

from typing import NamedTuple

from extender.model.constraints import NodeSelector, only_node
from extender.model.pod import Pod
from extender.model.volume import StorageClass, Volume, VolumeClaim


class VolumeTie(NamedTuple):
    reach: tuple[NodeSelector, ...] = ()  # all must hold
    missing: str = ""  # what has to come about before any node will do


NO_TIE = VolumeTie()


class Volumes:
    def __init__(self) -> None:
        self.claims: dict[tuple[str, str], VolumeClaim] = {}
        self.volumes: dict[str, Volume] = {}
        self.classes: dict[str, StorageClass] = {}

    def ties(self, pods: list[Pod]) -> dict[str, VolumeTie]:
        """By pod UID, for the pods that have volume claims."""
        offers: dict[tuple[str, int], VolumeTie] = {}
        ties = {}
        for pod in pods:
            each = [self._tie(pod.namespace, name, offers) for name in pod.demand.volume_claims]
            if each:
                missing = next((tie.missing for tie in each if tie.missing), "")
                ties[pod.uid] = VolumeTie(tuple(selector for tie in each for selector in tie.reach), missing)
        return ties

    def _tie(self, namespace: str, name: str, offers: dict[tuple[str, int], VolumeTie]) -> VolumeTie:
        claim = self.claims.get((namespace, name))
        if claim is None or claim.deleting:
            return VolumeTie(missing=f"PersistentVolumeClaim {name}, which does not exist")
        if claim.volume:
            volume = self.volumes.get(claim.volume)
            if volume is None:
                return VolumeTie(missing=f"PersistentVolume {claim.volume}, which does not exist")
            return VolumeTie(volume.reach)
        if claim.selected_node:
            return VolumeTie((only_node(claim.selected_node),))
        storage_class = self.classes.get(claim.storage_class)
        if storage_class is None or not storage_class.waits_for_pod:
            return VolumeTie(missing=f"PersistentVolumeClaim {name}, which is not bound yet")
        if storage_class.provisions and not storage_class.reach:
            return NO_TIE
        for volume in self.volumes.values():
            if volume.claim == (namespace, name):
                return VolumeTie(volume.reach)
        key = (storage_class.name, claim.size)
        if key not in offers:
            offers[key] = self._on_offer(storage_class, claim.size)
        return offers[key]

    def _on_offer(self, storage_class: StorageClass, size: int) -> VolumeTie:
        """Where a claim might get a volume. kube-scheduler matches the two, and vetoes a node where it cannot."""
        reaches = [storage_class.reach] if storage_class.provisions else []
        reaches += (
            volume.reach
            for volume in self.volumes.values()
            if volume.storage_class == storage_class.name and volume.claim is None and volume.size >= size
        )
        if not reaches:
            return VolumeTie(missing=f"a free PersistentVolume of class {storage_class.name}")
        if not all(reaches):
            return NO_TIE
        return VolumeTie((tuple(dict.fromkeys(term for reach in reaches for term in reach[0])),))
