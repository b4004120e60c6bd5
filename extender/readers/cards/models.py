"""The standard `model` attribute: lower case with hyphens, and the vendor first."""

import re

_BRANDS = {"tesla", "geforce", "instinct"}
_FORM_OR_SIZE = re.compile(r"sxm\d?|pcie|nvl|oam|hbm\d?e?|\d+gb")


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+(?:\.[0-9]+)*", text.lower()))


def with_vendor(vendor: str, model: str) -> str:
    return model if model.split("-")[0] == vendor else f"{vendor}-{model}"


def model_of(vendor: str, product: str) -> str:
    """As FLARE names them, without brand, form factor and size: NVIDIA-H100-80GB-HBM3 is nvidia-h100."""
    words = [word for word in slug(product).split("-") if word not in _BRANDS and not _FORM_OR_SIZE.fullmatch(word)]
    return with_vendor(vendor, "-".join(words) or slug(product))
