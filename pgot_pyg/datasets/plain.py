"""Anyone's PyG dataset, seen as one of ours."""

from collections.abc import Sequence

from torch_geometric.data import Data, Dataset

from pgot_pyg.data import MeshData, fingerprint
from pgot_pyg.datasets.base import CaseDataset, Record
from pgot_pyg.datasets.splits import SPLITS
from pgot_pyg.errors import InputError
from pgot_pyg.spec import Field, Task


class PlainDataset(CaseDataset):
    """Wraps a PyG dataset or a list of ``Data``, without a cache.

    The target is named ``y``, the input ``x``, the columns of ``params`` ``p0``, ``p1`` and so on, and the cases
    by their place in the list. A case's ``split`` and ``group`` are honoured. Without groups, cases with the same
    points stay on one side of a split, unless all have the same.

    Args:
        cases: Each has ``pos`` and a ``y`` with one row per point.
    """

    def __init__(self, cases: Dataset | Sequence[Data]) -> None:
        Dataset.__init__(self)
        if isinstance(cases, Data) or not len(cases):
            raise InputError("The dataset must be a non-empty PyG dataset or list of Data, with one Data per case.")
        self.cases = cases
        self.departures, self.extra = [], {}
        first = self.get(0)
        self.task = Task(
            targets=(Field("y", first.y.size(1)),),
            inputs=(Field("x", first.x.size(1)),) if first.x is not None and first.x.size(1) else (),
            params=tuple(f"p{index}" for index in range(first.params.numel() if "params" in first else 0)),
            pos_dim=first.pos.size(1),
        )
        facts = [
            (case.num_nodes, fingerprint({"pos": case.pos}), case.get("group"), case.get("split"))
            for case in map(self.get, range(len(cases)))
        ]
        one_shape = len({shape for _, shape, _, _ in facts}) == 1
        self._records = [
            Record(slot, str(slot), points, str(group if group is not None else slot if one_shape else shape), split)
            for slot, (points, shape, group, split) in enumerate(facts)
        ]

    def get(self, idx: int) -> MeshData:
        data = self.cases[idx]
        if not isinstance(data, Data):
            raise InputError(f"Case {idx} is a {type(data).__name__}. Give each case as a PyG Data.")
        case = MeshData.of(data)
        if case.pos.dim() != 2 or case.y is None or case.y.dim() != 2 or case.y.size(0) != case.num_nodes:
            raise InputError(f"Case {idx} is {data}. It needs 'pos' and a target 'y', each with one row per point.")
        if case.get("split") not in (None, *SPLITS):
            raise InputError(f"Case {idx} has the split {case.split!r}. Choose one of: {', '.join(SPLITS)}.")
        case.name = str(idx)
        return case
