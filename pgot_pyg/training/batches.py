"""The encoded training and validation cases, and which of them each step takes."""

import math
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data
from tqdm import tqdm

from pgot_pyg.data import FIELD, PATCH, REGION, MeshData
from pgot_pyg.datasets.base import CaseDataset
from pgot_pyg.errors import InputError, one_line
from pgot_pyg.models import MODELS
from pgot_pyg.models.base import MeshModel
from pgot_pyg.spec import Recipe
from pgot_pyg.surrogate import Surrogate
from pgot_pyg.training.devices import Devices
from pgot_pyg.training.losses import Loss
from pgot_pyg.training.store import CaseStore
from pgot_pyg.training.survey import Moments
from pgot_pyg.transforms.subsample import Subsample, thin

_MESH_KEYS = ("nodes", "cells", "owner", "facets", "face", "normal", "params", "name", "group", "split")


def reseed(*numbers: int) -> None:
    """Make torch's random numbers a function of these, so that no generator's state needs saving."""
    seed = hash(numbers) % 2**63
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


class Batches:
    """Serves batches as a function of the seed and the step alone, whatever the number of devices.

    Args:
        surrogate: Encodes the cases.
        recipe: Sets the batch size and subsampling.
        dataset: The cases.
        splits: Their indices in each split.
        seed: Of the order and the subsets.
        devices: Share out each batch.
        store: Keeps the encoded cases.
    """

    def __init__(
        self,
        surrogate: Surrogate,
        recipe: Recipe,
        dataset: CaseDataset,
        splits: dict[str, list[int]],
        seed: int,
        devices: Devices,
        store: CaseStore,
    ) -> None:
        self.surrogate, self.recipe, self.dataset, self.seed = surrogate, recipe, dataset, seed
        self.devices, self.store = devices, store
        self.train, self.val = splits["train"], splits["val"]
        self.steps_per_epoch = math.ceil(len(self.train) / recipe.batch_size)
        self.points = [record.points for record in dataset.records]
        self.subsample = Subsample(recipe.subsample) if recipe.subsample else None
        self.subsampled: set[int] = set()
        self.ours = MODELS.name_of(type(surrogate.model)) is not None
        self._epoch, self._order = -1, self.train

    def featurize(self, quiet: bool) -> Moments:
        """Compute each case's features, once. Returns the statistics of the training inputs."""
        inputs, training = Moments(len(self.surrogate.encoding.x_shift)), set(self.train)
        for index in tqdm(self.train + self.val, "Encoding", unit="case", delay=2, leave=False, disable=quiet):
            case = self.surrogate.encoding.featurize(self._pooled(index))
            self.surrogate.encoding.check_width(case)
            if index in training:
                inputs.add(case.x)
            self.points[index] = case.num_nodes
            self.store[index] = case if self.surrogate.transforms else self._trim(case)
        return inputs

    def _pooled(self, index: int) -> Data:
        """A case, less the points that the budget would never get to. A model with transforms needs them all."""
        case, pool, step = self.dataset[index], self.recipe.pool, self.recipe.subsample
        if not pool or not step or self.surrogate.transforms or case.num_nodes <= max(pool, step):
            return case
        reseed(self.seed, -1, index)
        return thin(MeshData.of(case), max(pool, step))

    def standardize(self, quiet: bool) -> None:
        """Finish the encoding, except for cases that are subsampled anew in each step."""
        training, limit = set(self.train), self.recipe.subsample or 0
        for index in tqdm(self.train + self.val, "Scaling", unit="case", delay=2, leave=False, disable=quiet):
            case = self.surrogate.prepare(self.store[index])
            if self.subsample and case.num_nodes > limit and (index in training or self.recipe.average_subsets):
                self.subsampled.add(index)
                self.points[index] = limit
                self.store[index] = self.surrogate.cast(case if self.surrogate.transforms else self._trim(case))
            else:
                self.store[index] = self._trim(self.surrogate.finish(case))
        if isinstance(self.surrogate.model, MeshModel):
            self.surrogate.model.adapt(self.store[index] for index in self.train)

    @torch.no_grad()
    def rehearse(self, loss: Loss) -> None:
        """Pass one case through the model and the loss, which finds misfits early and sizes any lazy layers."""
        batch = self._collate([min(self.train, key=self.points.__getitem__)], 0)
        self.surrogate.model.eval()
        try:
            loss(self.surrogate.forward(batch), batch)
        except RuntimeError as error:
            raise InputError(
                f"{self.surrogate.model_name} fails on a case with x of shape {list(batch.x.shape)} (the inputs, "
                f"parameters and features) and pos of shape {list(batch.pos.shape)}: {one_line(error)}"
            ) from error

    def cases_of(self, step: int) -> list[int]:
        """The training cases of a step, over all devices."""
        epoch, place = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._order = epoch, np.random.default_rng([self.seed, epoch]).permutation(self.train).tolist()
        return self._order[place * self.recipe.batch_size : (place + 1) * self.recipe.batch_size]

    def training_batch(self, step: int) -> Batch | None:
        """This device's part of a step, if it has one."""
        mine = self.devices.share(self.cases_of(step), self.points)
        return self._collate(mine, step) if mine else None

    def validation_batches(self) -> Iterator[Batch]:
        """This device's part of the validation cases, the same each time."""
        mine = self.devices.share(self.val, self.points)
        size = 1 if self.subsample else self.recipe.batch_size
        for start in range(0, len(mine), size):
            yield self._collate(mine[start : start + size], 0)

    def _collate(self, indices: list[int], step: int) -> Batch:
        cases = [self.store[index] for index in indices]
        bare = self.ours and not self.surrogate.transforms and _only_points(cases[0])
        for place, index in enumerate(indices):
            if self.subsample and index in self.subsampled:
                reseed(self.seed, step, index)
                if bare:
                    rows = self.subsample.draw(cases[place].num_nodes)
                    cases[place] = {key: value.index_select(0, rows) for key, value in cases[place]}
                else:
                    cases[place] = self._trim(self.surrogate.finish(self.subsample(cases[place])))
        batch = _join_points(cases) if bare else Batch.from_data_list(cases)
        return batch if self.devices.device.type == "cpu" else batch.to(self.devices.device)

    def _trim(self, case: MeshData) -> Data:
        """Drop what the model does not read. A user's own module may read anything."""
        for key in list(case.keys()) if self.ours else ():
            if key in _MESH_KEYS or key.startswith((FIELD, PATCH)):
                del case[key]
        return case


def _only_points(case: Data) -> bool:
    return all(key in ("pos", "x", "y", "measure") or key.startswith(REGION) for key, _ in case)


def _join_points(cases: list[Any]) -> MeshData:
    """What ``Batch.from_data_list`` gives for cases with nothing but rows per point, in a fraction of its time."""
    values = {key: torch.cat([case[key] for case in cases]) for key in cases[0].keys()}  # noqa: SIM118
    ptr = torch.tensor([0, *accumulate(len(case["pos"]) for case in cases)])
    return MeshData(**values, batch=torch.repeat_interleave(ptr.diff()), ptr=ptr, num_graphs=len(cases))
