"""Storage, as far as it ties a pod to nodes."""

from dataclasses import dataclass

from extender.model.constraints import NodeSelector


@dataclass(frozen=True, slots=True)
class VolumeClaim:
    namespace: str
    name: str
    volume: str = ""
    storage_class: str = ""
    selected_node: str = ""  # set while its volume is being provisioned there
    size: int = 0
    deleting: bool = False


@dataclass(frozen=True, slots=True)
class Volume:
    name: str
    reach: tuple[NodeSelector, ...] = ()
    storage_class: str = ""
    size: int = 0
    claim: tuple[str, str] | None = None  # namespace and name of the claim that it is bound or promised to


@dataclass(frozen=True, slots=True)
class StorageClass:
    name: str
    waits_for_pod: bool = False
    provisions: bool = True
    reach: tuple[NodeSelector, ...] = ()
