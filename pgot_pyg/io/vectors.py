"""Vectors and tensors that a file stores as one scalar field per component."""

import re
from collections import defaultdict
from collections.abc import Iterable

_UNIT = r"(?:\s*[(\[].*[)\]])?"
_SPELLINGS = [
    re.compile(rf"(?P<part>[xyz])[-_ ](?P<name>.+?){_UNIT}", re.IGNORECASE),  # X-Momentum, x-velocity
    re.compile(rf"(?P<name>.+?)[-_ .:]?(?P<part>[xyz]{{2}}){_UNIT}", re.IGNORECASE),  # stress_xy
    re.compile(rf"(?P<name>.+?)[-_ .:]?(?P<part>[xyz]){_UNIT}", re.IGNORECASE),  # Momentum_x, Ux
    re.compile(rf"(?P<name>.+?)[-_ ](?P<part>[uvw]){_UNIT}", re.IGNORECASE),  # Velocity u [ m s^-1 ], SV_U
    re.compile(rf"(?P<name>.+?)\s*\[(?P<part>[ijk])\]{_UNIT}"),  # Velocity[i] (m/s)
    re.compile(r"(?P<name>.+?)[:_](?P<part>\d)"),  # U:0
    re.compile(r"(?P<name>[A-Za-z]+)(?:\.[A-Za-z]+)?(?P<part>\d)"),  # U1, U.U1
]
_COMPLETE = [
    *(tuple(letters[:count]) for letters in ("xyz", "uvw", "ijk", "012", "123") for count in (2, 3)),
    tuple("012345"),
    tuple("012345678"),
    ("xx", "yy", "xy"),
    ("xx", "yy", "zz", "xy"),
    ("xx", "yy", "zz", "xy", "yz", "xz"),
    ("xx", "yy", "zz", "xy", "yz", "zx"),
    tuple(row + column for row in "xyz" for column in "xyz"),
]
_ORDER = {frozenset(parts): parts for parts in _COMPLETE}


def split_vectors(scalars: Iterable[str]) -> dict[str, list[str]]:
    """For each vector among these names of scalar fields, its components in order."""
    names = list(scalars)
    vectors: dict[str, list[str]] = {}
    for spelling in _SPELLINGS:
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for name in names:
            if match := spelling.fullmatch(name):
                found[match["name"]][match["part"].lower()] = name
        for vector, parts in found.items():
            if order := _ORDER.get(frozenset(parts)):
                vectors.setdefault(vector, [parts[part] for part in order])
                names = [name for name in names if name not in parts.values()]
    return vectors
