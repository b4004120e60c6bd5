"""What Flux's graph and its jobspecs must spell alike."""

import re

MEMORY_UNIT = "MB"  # Fluence's name for 2^20 bytes


def resource_type(resource: str) -> str:
    """Of an accelerator that is no GPU: habana.ai/gaudi is habana.ai-gaudi. A slash would end a path's segment."""
    return re.sub(r"[^A-Za-z0-9._-]", "-", resource)


def node_property(key: str, value: str) -> str:
    """Flux's constraints test only whether a node has a property, so the value is part of the name."""
    return f"{key}={value}"
