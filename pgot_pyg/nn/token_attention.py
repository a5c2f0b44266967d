"""Attention among a mesh's tokens."""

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
