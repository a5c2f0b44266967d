"""What all published benchmarks share: where raw files may lie, and how the cases found compare with the protocol."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from tqdm import tqdm

from pgot_pyg.datasets.base import CaseDataset, Record
from pgot_pyg.datasets.download import Remote, fetch, unpacked
from pgot_pyg.datasets.published.figures import FIGURES
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Recipe

Item = TypeVar("Item")


class Counts(NamedTuple):
    """A protocol's cases in each split; 0 where it states no number."""

    train: int = 0
    val: int = 0
    test: int = 0


class Benchmark(CaseDataset):
    """A published dataset with its protocol.

    Raw files are looked for in ``root``, ``root/raw``, ``root/<title>`` and ``root/<title>/raw``. Only missing ones
    are downloaded, to ``root/raw``. Benchmarks may share a root. The other arguments are those of
    :class:`~pgot_pyg.datasets.base.CaseDataset`.

    Args:
        protocol: Which to follow where the paper and the reference code disagree: ``paper`` or ``reference``.

    Attributes:
        title: The benchmark's name.
        licence: The data's, as shown before a download.
        counts: The protocol's cases in each split.
        points: The points that a published case may have.
        recipe: The paper's way to train.
        reference: The reference code's, where it is another.
    """

    title: str
    licence: ClassVar[str] = "none stated by its authors"
    counts: Counts
    points: range
    recipe: ClassVar[Recipe]
    reference: ClassVar[Recipe | None] = None

    def __init__(
        self,
        root: str | Path,
        split: str | None = None,
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        pre_filter: Callable | None = None,
        force_reload: bool = False,
        *,
        protocol: str = "paper",
    ) -> None:
        self.protocol = chosen("protocol", protocol, ("paper", "reference"))
        super().__init__(root, split, transform, pre_transform, pre_filter, force_reload)

    def remotes(self) -> list[Remote]:
        """The published files that ``build`` reads."""
        return []

    def find(self, *patterns: str) -> list[Path]:
        root = Path(self.root)
        folders = [root, root / "raw", root / self.title, root / self.title / "raw"]
        return _first_matches(folders, patterns, skip=Path(self.processed_dir))

    def locate(self, remote: Remote) -> list[Path]:
        """A local copy of a published file, with or without the folders that it is published in."""
        parts = Path(remote.path).parts
        return self.find(*("/".join(parts[start:]) for start in range(len(parts))))

    def obtain(self, remote: Remote) -> Path:
        return next(iter(self.locate(remote)), None) or fetch(remote, Path(self.raw_dir), self.licence)

    def unpack(self, archive: Path) -> AbstractContextManager[Path]:
        return unpacked(archive, self.cache.with_suffix(f".{archive.name}.unpacked"))

    @contextmanager
    def members(self, patterns: Sequence[str]) -> Iterator[list[Path]]:
        """For a benchmark that is one archive: the matches in an unpacked copy, or else in the archive."""
        if paths := self.find(*patterns):
            yield paths
            return
        archive = self.obtain(self.remotes()[0])
        with self.unpack(archive) as folder:
            if not (paths := _first_matches([folder], patterns)):
                raise InputError(f"{archive} holds no {patterns[0]}. Replace it with the published file.")
            yield paths

    def progress(self, cases: Iterable[Item], part: str = "") -> Iterable[Item]:
        return tqdm(cases, f"Processing {self.title} {part}".strip(), unit="case", delay=2, mininterval=1)

    def sources(self) -> Iterable[Path]:
        return [path for remote in self.remotes() for path in self.locate(remote)]

    def arrange(self, records: list[Record]) -> list[Record]:
        if not records:
            raise InputError(f"{self.root} holds no usable case of {self.title}. Check its files and any pre_filter.")
        found = Counter(record.split for record in records)
        if not (found["train"] and found["test"]):
            records = _hold_out_last(records)
            found = Counter(record.split for record in records)
            self.departures.append("the published training or test cases are absent, so the last cases are the test")
        for split, count in self.counts._asdict().items():
            if count and found[split] != count:
                self.departures.append(f"{found[split]} {split} cases, where the protocol has {count}")
        if odd := [record for record in records if record.points not in self.points]:
            self.departures.append(f"{len(odd)} meshes are not of the published size; one has {odd[0].points} points")
        return records

    def paper_recipe(self) -> Recipe:
        return (self.reference if self.protocol == "reference" else None) or self.recipe

    def published(self) -> dict[str, dict[str, float]]:
        return FIGURES.get(self.title, {})


def _first_matches(folders: list[Path], patterns: Iterable[str], skip: Path | None = None) -> list[Path]:
    """The matches of the first pattern that has any, in the first folder that has any."""
    matches = (
        sorted(path for path in folder.glob(pattern) if skip not in path.parents)
        for pattern in patterns
        for folder in folders
    )
    return next(filter(None, matches), [])


def chosen(option: str, value: Any, choices: Iterable[Any]) -> Any:
    if value not in choices:
        raise InputError(f"Unknown {option} {value!r}. Choose one of: {', '.join(map(str, choices))}.")
    return value


def exactly(points: int) -> range:
    return range(points, points + 1)


def model_sizes(
    channels: int, slices: int, scales: int, layers: int = 8, ffn_ratio: int = 1, **transolver: Any
) -> dict[str, Any]:
    """``Recipe.model_options`` for the slice models, as in Table 10 of the PGOT paper."""
    size = {"hidden_channels": channels, "num_slices": slices, "num_layers": layers, "heads": 8}
    plain = size | {"ffn_ratio": ffn_ratio, **transolver}
    return {"PGOT": size | {"num_scales": scales}, "Transolver": plain, "Transolver++": plain}


def _hold_out_last(records: list[Record]) -> list[Record]:
    """Tests on the last fifth of the groups, and on two at least if as many are left to train on."""
    groups = list(dict.fromkeys(record.group for record in records))
    held = set(groups[len(groups) - max(len(groups) // 5, min(len(groups) // 2, 2)) :])
    return [replace(record, split="test" if record.group in held else "train") for record in records]
