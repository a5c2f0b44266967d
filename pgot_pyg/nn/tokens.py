"""How a mesh's tokens exchange information."""

import torch
from torch import Tensor
from torch.nn import Linear


class TokenAttention(torch.nn.Module):
    """Self-attention among the M tokens of each head, ``[meshes, H, d, M]``, with maps that the heads share."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = Linear(width, 3 * width, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast(tokens.device.type, enabled=False):
            query, key, value = self.qkv(tokens.mT).chunk(3, dim=-1)
            return value.mT @ (query * query.size(-1) ** -0.5 @ key.mT).softmax(-1).mT


class TokenMixer(torch.nn.Module):
    """Adds to each token a learned combination of all ``count`` tokens of all heads, channel by channel.

    A slice keeps its meaning from mesh to mesh, so this is an integral kernel that need not be found anew for each.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.across = Linear(count, count)

    def forward(self, tokens: Tensor) -> Tensor:
        meshes, heads, width, slices = tokens.shape
        with torch.autocast(tokens.device.type, enabled=False):
            mixed = self.across(tokens.transpose(1, 2).reshape(meshes, width, -1))
        return tokens + mixed.view(meshes, width, heads, slices).transpose(1, 2)
