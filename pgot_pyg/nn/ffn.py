"""The Taylor-decomposed feed-forward network (PGOT, equations 10 to 13), and its alternatives."""

import torch
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import dropout, gelu, silu

from pgot_pyg.errors import InputError
from pgot_pyg.nn.encoding import sines
from pgot_pyg.nn.pointwise import Affine, PointMLP, affine, compose, reset_children

GATE_OCTAVES = 4


class FeedForward(torch.nn.Module):
    """A pointwise network in a slice block. ``columns`` works on ``[C, P]``, and ``forward`` on ``[N, C]``."""

    gate: PointMLP | None

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.register_module("gate", None)

    def reset_parameters(self) -> None:
        reset_children(self)

    def fold(self) -> Affine | None:
        return None

    def columns(self, folded: Affine | None, x: Tensor, offset: Tensor | None) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor, offset: Tensor | None = None) -> Tensor:
        """Maps ``[N, C]`` to ``[N, C]``. ``offset [N, D]`` is each point's position less its slice's centroid."""
        if self.gate is not None and offset is None:
            raise InputError("The gate needs each point's offset [N, D]: call ffn(x, pos - centroid).")
        return self.columns(self.fold(), x.t(), None if offset is None else offset.t().to(x.dtype)).t()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.channels})"


class TaylorDecompFFN(FeedForward):
    """A linear and a non-linear expert, blended channel by channel by a gate on local position.

    Args:
        channels: The width of the features and of both experts.
        pos_dim: Columns of the offsets.
        dropout: Between the linear expert's two matrices.
        fixed_gate: The non-linear expert's share everywhere, in place of a learned gate.

    Shapes:
        ``x [N, C]`` and ``offset [N, D]`` give ``[N, C]``.
    """

    def __init__(self, channels: int, pos_dim: int = 3, dropout: float = 0.0, fixed_gate: float | None = None) -> None:
        super().__init__(channels)
        if fixed_gate is not None and not 0 <= fixed_gate <= 1:
            raise InputError(f"fixed_gate is {fixed_gate}. Give a share from 0 to 1.")
        self.dropout = dropout
        self.fixed_gate = fixed_gate
        self.linear_in = Linear(channels, channels)
        self.linear_out = Linear(channels, channels)
        self.nonlinear = PointMLP(channels, channels, channels)
        if fixed_gate is None:
            self.gate = PointMLP(2 * GATE_OCTAVES * pos_dim, max(channels // 2, 1), channels)

    def fold(self) -> Affine | None:
        """Without dropout, both experts start with one matrix product, which is also all of the linear one."""
        if self.training and self.dropout:
            return None
        weight, bias = compose(
            (self.linear_out.weight, self.linear_out.bias), (self.linear_in.weight, self.linear_in.bias)
        )
        return torch.cat([weight, self.nonlinear.first.weight]), torch.cat([bias, self.nonlinear.first.bias])

    def share(self, offset: Tensor) -> Tensor:
        """The gate's values, ``[C, P]``."""
        assert self.gate is not None
        return self.gate(sines(offset, GATE_OCTAVES)).sigmoid_()

    def columns(self, folded: Affine | None, x: Tensor, offset: Tensor | None) -> Tensor:
        if folded is None:
            linear = affine(self.linear_out, dropout(affine(self.linear_in, x), self.dropout))
            hidden = affine(self.nonlinear.first, x)
        else:
            linear, hidden = affine(folded, x).chunk(2)
        nonlinear = affine(self.nonlinear.second, gelu(hidden))
        if self.fixed_gate is not None:
            return linear.lerp(nonlinear, self.fixed_gate)
        assert offset is not None
        return linear.addcmul(self.share(offset), nonlinear.sub_(linear))


class PlainFFN(FeedForward):
    """One non-linear path of width ``hidden_channels``."""

    def __init__(self, channels: int, hidden_channels: int) -> None:
        super().__init__(channels)
        self.mlp = PointMLP(channels, hidden_channels, channels)

    def columns(self, folded: Affine | None, x: Tensor, offset: Tensor | None) -> Tensor:
        return self.mlp(x)


class GatedFFN(FeedForward):
    """SwiGLU: the product of a linear path and an activated one, each as wide as the features."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.first = Linear(channels, 2 * channels)
        self.second = Linear(channels, channels)

    def columns(self, folded: Affine | None, x: Tensor, offset: Tensor | None) -> Tensor:
        gate, linear = affine(self.first, x).chunk(2)
        return affine(self.second, silu(gate) * linear)


class TopOneMoE(FeedForward):
    """Two non-linear experts that share ``hidden_channels``. Each point takes the likelier, times its probability."""

    def __init__(self, channels: int, hidden_channels: int) -> None:
        super().__init__(channels)
        self.router = Linear(channels, 2)
        self.experts = torch.nn.ModuleList(PointMLP(channels, max(hidden_channels // 2, 1), channels) for _ in range(2))

    def columns(self, folded: Affine | None, x: Tensor, offset: Tensor | None) -> Tensor:
        first, second = affine(self.router, x).softmax(0)
        return torch.where(first >= second, first * self.experts[0](x), second * self.experts[1](x))


def matched_width(channels: int, pos_dim: int) -> int:
    """The hidden width that gives a plain FFN as many parameters as a ``TaylorDecompFFN``."""
    with torch.device("meta"):
        count = sum(weight.numel() for weight in TaylorDecompFFN(channels, pos_dim).parameters())
    return round((count - channels) / (2 * channels + 1))
