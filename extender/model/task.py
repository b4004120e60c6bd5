"""A pod with what it runs. Placing a pod needs none of this; handing it to another scheduler does."""

from typing import NamedTuple

from extender.model.pod import Pod


class Task(NamedTuple):
    pod: Pod
    image: str
    command: tuple[str, ...]
    arguments: tuple[str, ...]
    seconds: int  # 0 is no limit
