"""The output of `nvidia-smi -q -x`, and of `nvidia-smi -L`, which alone has the UUIDs of MIG instances."""

import re
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError, fromstring

from extender.model.errors import InputError
from extender.model.readings import CardReading, MemoryUse

_ABSENT = re.compile(r"\[?(N/A|Not Supported|Insufficient Permissions|Unknown Error|.*deprecated.*)?\]?", re.I)
_LOST = re.compile(r"GPU is lost|GPU requires reset|Unknown Error", re.I)
_UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_ROOT = "nvidia_smi_log"
_LISTED = re.compile(r"^\s*(?:GPU \d+: .*|MIG +(\S+) +Device +(\d+):) \(UUID: (\S+)\)", re.M)


@dataclass(frozen=True, slots=True)
class Instance:
    index: int
    gpu_instance: int
    compute_instance: int
    memory: int  # of its GPU instance
    copy_engines: int | None
    reading: CardReading


@dataclass(frozen=True, slots=True)
class Card:
    uuid: str
    product: str
    architecture: str
    bus: str
    index: int | None
    memory: int | None  # a card in MIG mode may hide it
    reading: CardReading
    mig_capable: bool | None
    instances: tuple[Instance, ...] | None  # None unless it is in MIG mode


@dataclass(frozen=True, slots=True)
class Survey:
    driver_version: str = ""
    cuda_version: str = ""
    cards: tuple[Card, ...] = ()
    notes: tuple[str, ...] = ()
    listed: dict[tuple[str, int], tuple[str, str]] = field(default_factory=dict)  # see `read_listing`


def read_survey(text: str) -> Survey:
    root = _parse(text)
    elements, attached = root.findall("gpu"), _text(root, "attached_gpus")
    if not elements and attached != "0":
        raise InputError(f"it lists no card, and attached_gpus is {attached or 'missing'}")
    complete = attached in ("", str(len(elements)))
    notes = [] if complete else [f"attached_gpus is {attached}, but it lists {len(elements)}, so no card gets an index"]
    cards: dict[str, Card] = {}
    for index, element in enumerate(elements):
        name = f"card {element.get('id') or index}"
        if loss := _loss(element):
            notes.append(f"{name} is left out: {loss}")
            continue
        try:
            card = _card(element, index if complete else None, name, notes)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        if cards.setdefault(card.uuid.lower(), card) is not card:
            raise InputError(f"two cards have the UUID {card.uuid}")
    return Survey(_text(root, "driver_version"), _text(root, "cuda_version"), tuple(cards.values()), tuple(notes))


def read_listing(text: str) -> dict[tuple[str, int], tuple[str, str]]:
    """Each MIG instance's profile and UUID, by its card's UUID and its index."""
    instances, card = {}, ""
    for profile, index, uuid in _LISTED.findall(text):
        if profile:
            instances[card, int(index)] = profile, uuid
        else:
            card = uuid
    return instances


def listed_cards(text: str) -> list[str]:
    return [uuid for profile, _, uuid in _LISTED.findall(text) if not profile]


def _parse(text: str) -> Element:
    """Warnings may stand before and after the XML. Without the prologue, it can declare no entity."""
    start, end = text.find(f"<{_ROOT}"), text.rfind(f"</{_ROOT}>")
    if start < 0:
        found = f"it begins {text.strip()[:80]!r}" if text.strip() else "it is empty"
        raise InputError(f"not the XML of nvidia-smi -q -x: {found}")
    if end < 0:
        raise InputError(f"the XML is truncated: it ends at line {len(text.splitlines())} without </{_ROOT}>")
    try:
        return fromstring("\n" * text.count("\n", 0, start) + text[start:end] + f"</{_ROOT}>")
    except ParseError as error:
        raise InputError(f"the XML is malformed: {error}") from error


def _loss(element: Element) -> str:
    texts = (element.findtext(path) or "" for path in ("uuid", "product_name", "fb_memory_usage/total"))
    return next((text.strip() for text in texts if _LOST.search(text)), "")


def _card(element: Element, index: int | None, name: str, notes: list[str]) -> Card:
    uuid, mode = _needed(element, "uuid"), _text(element, "mig_mode/current_mig")
    if not re.fullmatch(r"[\w.-]{1,128}", uuid, re.A):
        raise InputError(f"uuid is {uuid[:60]!r}, which is no UUID")
    instances = tuple(map(_instance, element.findall("mig_devices/mig_device"))) if mode == "Enabled" else None
    if instances == ():
        notes.append(f"{name} is in MIG mode and shows no instance, so nothing of it can be granted")
    hidden = instances is not None and not _text(element, "fb_memory_usage/total")
    reading = _reading(element)
    if not reading.framebuffer and not hidden:
        notes.append(f"{name} does not report how much of its memory is used")
    return Card(
        uuid,
        _needed(element, "product_name"),
        _text(element, "product_architecture"),
        element.get("id") or "",
        index,
        None if hidden else _memory(element),
        reading,
        None if element.find("mig_mode") is None else bool(mode),
        instances,
    )


def _instance(element: Element) -> Instance:
    try:
        index, gpu, compute = (_number(element, path) for path in ("index", "gpu_instance_id", "compute_instance_id"))
        engines = "device_attributes/shared/copy_engine_count"
        count = _number(element, engines) if _text(element, engines) else None
        return Instance(index, gpu, compute, _memory(element), count, _reading(element))
    except InputError as error:
        raise InputError(f"a MIG instance's {error}") from error


def _reading(element: Element) -> CardReading:
    return CardReading(_use(element, "fb_memory_usage"), _use(element, "bar1_memory_usage"))


def _use(element: Element, section: str) -> MemoryUse | None:
    paths = [f"{section}/{part}" for part in MemoryUse._fields]
    return MemoryUse(*(_size(element, path) for path in paths)) if all(_text(element, p) for p in paths) else None


def _memory(element: Element) -> int:
    if size := _size(element, "fb_memory_usage/total"):
        return size
    raise InputError("fb_memory_usage/total is zero")


def _size(element: Element, path: str) -> int:
    text = _needed(element, path)
    if size := re.fullmatch(r"([0-9]{1,9}) ?(B|[KMG]iB)", text):
        return int(size[1]) * _UNITS[size[2]]
    raise InputError(f"{path} is {text[:60]!r}, not a size such as 81920 MiB")


def _number(element: Element, path: str) -> int:
    text = _needed(element, path)
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InputError(f"{path} is {text[:60]!r}, not a whole number")
    return int(text)


def _needed(element: Element, path: str) -> str:
    if text := _text(element, path):
        return text
    raise InputError(f"{path} is {(element.findtext(path) or '').strip()[:60] or 'missing'}")


def _text(element: Element, path: str) -> str:
    text = " ".join((element.findtext(path) or "").split())[:256]
    return "" if _ABSENT.fullmatch(text) else text
