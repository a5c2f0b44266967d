"""The base of all datasets: cases cached one per file, with the task that they pose."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError
from torch import Tensor
from torch_geometric.data import Dataset

from pgot_pyg.data import MeshData
from pgot_pyg.datasets.splits import SPLITS, split_cases
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Recipe, Task

CACHE_VERSION = 1


@dataclass(frozen=True)
class Record:
    """What is known of a case without opening it. ``slot`` numbers its cache file."""

    slot: int
    name: str
    points: int
    group: str
    split: str | None = None


@dataclass
class Contents:
    """What ``build`` found out.

    Args:
        task: What the cases pose.
        departures: Each way in which these cases are not the published protocol's.
        extra: Plain values that the dataset wants back on later loads.
    """

    task: Task
    departures: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)


def digest(value: Any) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


class CaseDataset(Dataset):
    """A dataset whose cases are read lazily from a cache that appears only when whole.

    A subclass sets its own attributes, calls this constructor, and defines ``build``. The cache is rebuilt when
    ``settings``, ``sources``, ``pre_transform`` or ``pre_filter`` change.

    Args:
        root: Holds the raw files, and the cache under ``processed/``.
        split: ``train``, ``val`` or ``test``. All cases by default.
        transform: Applied to a case each time it is read.
        pre_transform: Applied to a case before it is cached.
        pre_filter: Says whether to keep a case.
        force_reload: Rebuild the cache, without downloading again.
    """

    def __init__(
        self,
        root: str | Path,
        split: str | None = None,
        transform: Callable | None = None,
        pre_transform: Callable | None = None,
        pre_filter: Callable | None = None,
        force_reload: bool = False,
    ) -> None:
        if split not in (None, *SPLITS):
            raise InputError(f"Unknown split {split!r}. Choose one of: {', '.join(SPLITS)}.")
        super().__init__(str(root), transform, pre_transform, pre_filter)
        key = digest([CACHE_VERSION, self.settings(), _describe(pre_transform), _describe(pre_filter)])
        self.cache = Path(self.processed_dir) / f"{type(self).__name__}-{key}"
        self.cache.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.cache.with_suffix(".lock")):
            index = (None if force_reload else self._current_index()) or self._rebuild()
        self.task = Task.from_dict(index["task"])
        self.departures: list[str] = index["departures"]
        self.extra: dict[str, Any] = index["extra"]
        self._records = self.arrange([Record(**record) for record in index["records"]])
        if split is not None:
            self._indices = self.split_indices(validation=split == "val" or self.paper_recipe().validation)[split]

    def build(self, add: Callable[[MeshData], None]) -> Contents:
        """Download or generate what is missing, and call ``add`` on each case."""
        raise NotImplementedError

    def settings(self) -> Any:
        """The options that the cached cases depend on, as plain values."""
        return None

    def sources(self) -> Iterable[Path]:
        """The raw files now present. Once they are all gone, the cache serves as it is."""
        return ()

    def arrange(self, records: list[Record]) -> list[Record]:
        """The cases on offer. Variants that share one cache pick, repeat or re-split its records here."""
        return records

    def paper_recipe(self) -> Recipe:
        """The protocol of ``--recipe paper``."""
        return Recipe()

    def case_metrics(self, case: MeshData, prediction: Tensor, target_std: Tensor) -> dict[str, float]:
        """This dataset's own figures for one case.

        Args:
            case: As the dataset gives it.
            prediction: ``[N, T]``, in the units of ``case.y``.
            target_std: ``[T]``, over the training points, for metrics of standardised values.
        """
        return {}

    def summarize(self, rows: list[dict[str, float]]) -> dict[str, Any]:
        """The figures to report, from the ``case_metrics`` of all scored cases."""
        return {key: sum(row[key] for row in rows) / len(rows) for key in rows[0]}

    def published(self) -> dict[str, dict[str, float]]:
        """Other people's figures by source, under the names that ``summarize`` uses."""
        return {}

    @property
    def records(self) -> list[Record]:
        return [self._records[index] for index in self.indices()]

    def split_indices(self, seed: int = 0, validation: bool = True) -> dict[str, list[int]]:
        records = self.records
        return split_cases([item.group for item in records], [item.split for item in records], seed, validation)

    def len(self) -> int:
        return len(self._records)

    def get(self, idx: int) -> MeshData:
        path = self.cache / f"{self._records[idx].slot}.safetensors"
        try:
            return MeshData.load(path)
        except (SafetensorError, FileNotFoundError) as error:
            raise InputError(f"{path} is damaged or missing. Delete {self.cache} to have it rebuilt.") from error

    def _signature(self) -> str | None:
        stats = [(path.name, path.stat()) for path in sorted(self.sources())]
        return (
            digest([(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats])
            if stats
            else None
        )

    def _current_index(self) -> dict[str, Any] | None:
        try:
            index = json.loads((self.cache / "index.json").read_text())
        except (FileNotFoundError, ValueError):
            return None
        return index if self._signature() in (None, index["signature"]) else None

    def _rebuild(self) -> dict[str, Any]:
        partial = self.cache.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        records: list[Record] = []

        def add(case: MeshData) -> None:
            if self.pre_filter is not None and not self.pre_filter(case):
                return
            case.name = case.get("name", str(len(records)))
            group, split = case.get("group", case.name), case.get("split")
            del case.group, case.split
            case = case if self.pre_transform is None else self.pre_transform(case)
            case.save(partial / f"{len(records)}.safetensors")
            records.append(Record(len(records), case.name, case.num_nodes, group, split))

        try:
            contents = self.build(add)
            index = asdict(contents) | {"signature": self._signature(), "records": list(map(asdict, records))}
            (partial / "index.json").write_text(json.dumps(index))
            (self.cache / "index.json").unlink(missing_ok=True)
            shutil.rmtree(self.cache, ignore_errors=True)
            partial.rename(self.cache)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return json.loads(json.dumps(index))


def _describe(function: Callable | None) -> Any:
    """What tells one transform from another: a function's code and captured values, or an object's repr."""
    code = getattr(function, "__code__", None)
    if code is None:
        return repr(function)
    captured = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    return [code.co_code.hex(), code.co_names, repr((code.co_consts, getattr(function, "__defaults__", ()), captured))]
