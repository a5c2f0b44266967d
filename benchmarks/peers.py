"""PhysicsNeMo's models behind the ``Data`` interface. Needs ``pip install nvidia-physicsnemo``."""

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_batch


class Peer(torch.nn.Module):
    """Its Transolver or FLARE, unchanged.

    They take dense batches and have no mask. So meshes of one size go through together, and others one at a time,
    or, with ``pad``, padded to the longest, which changes their results.
    """

    def __init__(
        self,
        name: str,
        in_channels: int,
        out_channels: int,
        pos_dim: int,
        channels: int,
        layers: int,
        heads: int,
        slices: int,
        pad: bool = False,
    ) -> None:
        from physicsnemo.models.flare import FLARE
        from physicsnemo.models.transolver import Transolver

        super().__init__()
        self.pad = pad
        self.network = {"Transolver": Transolver, "FLARE": FLARE}[name](
            functional_dim=in_channels,
            out_dim=out_channels,
            embedding_dim=pos_dim,
            n_layers=layers,
            n_hidden=channels,
            n_head=heads,
            mlp_ratio=2,
            slice_num=slices,
            use_te=False,
        )

    def forward(self, data: Data) -> Tensor:
        sizes = [data.num_nodes] if data.batch is None else data.ptr.diff().tolist()
        if len(set(sizes)) == 1:
            return self.network(*(part.unflatten(0, (len(sizes), -1)) for part in (data.x, data.pos))).flatten(0, 1)
        if self.pad:
            (x, real), (pos, _) = to_dense_batch(data.x, data.batch), to_dense_batch(data.pos, data.batch)
            return self.network(x, pos)[real]
        meshes = zip(data.x.split(sizes), data.pos.split(sizes), strict=True)
        return torch.cat([self.network(x[None], pos[None])[0] for x, pos in meshes])
