"""The type of an API object before it is read into the model."""

from typing import Any

Json = dict[str, Any]
