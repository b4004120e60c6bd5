"""Groups that fit by construction, with almost nothing to spare."""

import random

from tests.makers import node, pod


def tight_group(seed: int) -> tuple[list[dict], list[dict]]:
    """2 to 4 shapes on 2 to 32 nodes. Each node is cut to the size of the members that were dealt to it."""
    rng = random.Random(seed)
    shapes = [
        {"cpu": rng.randint(2, 24), "memory": rng.randint(4, 96), "gpus": rng.choice([0, 1, 1, 2, 4])}
        for _ in range(rng.randint(2, 4))
    ]
    hands = [rng.choices(shapes, k=rng.randint(2, 7)) for _ in range(rng.choice([2, 3, 4, 8, 16, 24, 32]))]
    nodes = [
        node(f"n{index}", **{r: sum(shape[r] for shape in hand) + rng.randint(0, r != "gpus") for r in shapes[0]})
        for index, hand in enumerate(hands)
    ]
    members = [shape for hand in hands for shape in hand]
    rng.shuffle(members)
    return nodes, [pod(f"m{index}", group="g", size=len(members), **shape) for index, shape in enumerate(members)]
