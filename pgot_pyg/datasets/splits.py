"""Train, validation and test splits that never part a group."""

import random
from collections import defaultdict
from collections.abc import Sequence

SPLITS = ("train", "val", "test")
HELD_OUT = 0.2


def split_cases(
    groups: Sequence[str], given: Sequence[str | None], seed: int = 0, validation: bool = True
) -> dict[str, list[int]]:
    """Indices of the cases in each split.

    Splits in ``given`` stand. Whichever of test and validation is missing is drawn from the training cases, whole
    groups at a time: a tenth of the cases each, and never more than a fifth together. With very few groups, the
    test split comes first, and either may stay empty.
    """
    parts = {name: [i for i, split in enumerate(given) if (split or "train") == name] for name in SPLITS}
    members = defaultdict(list)
    for index in parts["train"]:
        members[groups[index]].append(index)
    order = sorted(members)
    random.Random(seed).shuffle(order)

    room = int(HELD_OUT * len(parts["train"]))
    share = max(room // 2, 1)
    for name in ("test", "val") if validation else ("test",):
        if parts[name]:
            continue
        for group in order:
            size = len(members.get(group, ()))
            if 0 < size <= (min(room, share - len(parts[name])) if parts[name] else room):
                parts[name] += members.pop(group)
                room -= size
    parts["train"] = [index for indices in members.values() for index in indices]
    return {name: sorted(indices) for name, indices in parts.items()}
