"""The losses, case by case, so that a batch may be split over devices in any way."""

from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Batch

from pgot_pyg.errors import InputError
from pgot_pyg.spec import Recipe, columns
from pgot_pyg.surrogate import Encoding
from pgot_pyg.training.survey import Moments, region_mask

# A case counts as at least this share of the typical size, so that one near zero cannot dominate.
NORM_FLOOR = {"relative_l2": 0.01, "balanced": 0.1}


@dataclass
class _Norms:
    """K norms over the same points. Matrices are ``[T, K]`` and weigh the squared columns."""

    regions: tuple[str, ...]
    error: Tensor
    size: Tensor
    weight: Tensor


class Loss:
    """Maps a batch's output to one loss per case.

    ``balanced`` takes each field on its own region. Its root-mean-square error is divided by the field's spread in
    training, which cancels units and offsets, and by the case's size relative to the typical one, which makes it
    proportional to the relative L2 error that is reported.

    Args:
        recipe: Names the loss and its terms.
        encoding: The units of the output and of ``batch.y``.
        targets: The statistics of the training targets in the user's units.
        device: Where the batches are.
    """

    def __init__(self, recipe: Recipe, encoding: Encoding, targets: Moments, device: torch.device) -> None:
        self.kind = recipe.loss
        fields, parts = {item.name: item for item in encoding.task.targets}, columns(encoding.task.targets)
        variance, typical = targets.std.square(), targets.std.square() + targets.mean.square()
        unit = torch.where(typical > 0, typical.sqrt(), 1.0)
        self.scale = (encoding.y_scale / unit).float().to(device)
        self.shift = (encoding.y_shift / unit).float().to(device)

        found = defaultdict(list)
        for term in recipe.loss_terms:
            names = term.fields or tuple(fields)
            if unknown := [name for name in names if name not in fields]:
                raise InputError(f"The loss names {unknown[0]!r}, which is no target. Targets: {', '.join(fields)}.")
            groups = [(name,) for name in names] if self.kind == "balanced" else [names]
            for group in groups:
                chosen = torch.zeros_like(unit)
                for name in group:
                    chosen[parts[name]] = 1
                regions = {term.region, fields[group[0]].region if self.kind == "balanced" else None}
                spread = variance if self.kind == "balanced" else typical
                error = _share(encoding.y_scale.square(), spread, chosen)
                error = chosen / chosen.sum() if self.kind == "mse" else error
                size = _share(unit.square(), typical, chosen)
                found[tuple(sorted(filter(None, regions)))].append((error, size, term.weight / len(groups)))
        self.norms = []
        for names, rows in found.items():
            errors, sizes, weights = zip(*rows, strict=True)
            error, size = (torch.stack(items, dim=1).float().to(device) for items in (errors, sizes))
            self.norms.append(_Norms(names, error, size, torch.tensor(weights, device=device).float()))

    def __call__(self, output: Tensor, batch: Batch) -> Tensor:
        error = (output.float() - batch.y).square()
        truth = torch.addcmul(self.shift, batch.y, self.scale).square_()
        values = torch.cat([error, truth, torch.ones_like(truth[:, :1])], dim=1)
        total: Tensor = torch.zeros(())
        for norms in self.norms:
            masked = values
            for region in norms.regions:
                masked = masked * region_mask(batch, region)[:, None]
            sums = masked.new_zeros(batch.num_graphs, masked.size(1)).index_add_(0, batch.batch, masked)
            errors, sizes = (sums[:, :-1] / sums[:, -1:].detach().clamp_min(1)).chunk(2, dim=1)
            losses = errors @ norms.error
            if self.kind != "mse":
                sizes = (sizes.detach() @ norms.size).clamp_min(NORM_FLOOR[self.kind] ** 2)
                losses = (losses / sizes).clamp_min(1e-20).sqrt()
            total = total + losses @ norms.weight
        return total

    def divisor(self, cases: int) -> int:
        """What the sum over a batch is divided by. The published relative L2 is a sum, the others are means."""
        return 1 if self.kind == "relative_l2" else cases


def _share(values: Tensor, whole: Tensor, chosen: Tensor) -> Tensor:
    """The chosen ``values`` over the sum of the chosen ``whole``; zeros if that is 0."""
    total = (whole * chosen).sum()
    return values * chosen / total if total > 0 else torch.zeros_like(values)
