"""The processes that train together. Lightning Fabric starts and connects them; one alone needs neither."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor

from pgot_pyg.errors import InputError, one_line

T = TypeVar("T")


@contextmanager
def _together() -> Iterator[None]:
    """Marks a call that needs all processes, and fails if one of them has died."""
    try:
        yield
    except RuntimeError as error:
        raise ConnectionError(
            f"Another training process has stopped ({one_line(error)}). Repeat the command with --resume."
        ) from error


class Devices:
    """This process's device and its place among the others. Under ``torchrun``, the launcher's counts stand.

    Args:
        count: Processes on this machine.
        accelerator: ``cpu`` or ``cuda``. A GPU by default, if there is one.
    """

    def __init__(self, count: int = 1, accelerator: str | None = None) -> None:
        accelerator = accelerator or ("cuda" if torch.cuda.is_available() else "cpu")
        machines = 1
        if "TORCHELASTIC_RUN_ID" in os.environ:
            count = int(os.environ["LOCAL_WORLD_SIZE"])
            machines = int(os.environ["WORLD_SIZE"]) // count
        present = torch.cuda.device_count() if accelerator == "cuda" else max(os.cpu_count() or 1, 2)
        if count > present:
            kind = "GPUs" if accelerator == "cuda" else "processors"
            raise InputError(f"This machine has {present} {kind}, not {count}. Change --devices or --accelerator.")
        self.size = count * machines
        self.rank, self.device = 0, torch.device(accelerator)
        self.fabric: Any = None
        if self.size > 1:
            from lightning.fabric import Fabric

            self.fabric = Fabric(accelerator=accelerator, strategy="ddp", devices=count, num_nodes=machines)
            self.rank, self.device = self.fabric.global_rank, self.fabric.device

    def launch(self) -> None:
        """Start the other processes, which run this program again, and wait for them."""
        if self.fabric is not None:
            self.fabric.launch()

    @_together()
    def broadcast(self, value: T) -> T:
        """The first process's value."""
        return value if self.fabric is None else self.fabric.broadcast(value)

    @_together()
    def gather(self, values: list[T]) -> list[T]:
        """The lists of all processes, joined."""
        if self.fabric is None:
            return values
        parts: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(parts, values)
        return [value for part in parts for value in part]

    @_together()
    def sum(self, *values: float) -> list[float]:
        """Each value added up over the processes."""
        if self.fabric is None:
            return list(values)
        total = torch.tensor(values, dtype=torch.float64, device=self.device)
        return self.fabric.all_reduce(total, reduce_op="sum").tolist()

    @_together()
    def sum_gradients(self, parameters: Sequence[Tensor]) -> None:
        """Add up gradients over the processes, some of which may have had no case. Unused parameters keep none."""
        if self.fabric is None:
            return
        used = torch.tensor([item.grad is not None for item in parameters], dtype=torch.float32, device=self.device)
        gradients = [torch.zeros_like(item) if item.grad is None else item.grad for item in parameters]
        parts = [torch.view_as_real(item) if item.is_complex() else item for item in gradients] + [used]
        total = self.fabric.all_reduce(torch.cat([part.flatten() for part in parts]), reduce_op="sum")
        for part, values in zip(parts, total.split([part.numel() for part in parts]), strict=True):
            part.copy_(values.view_as(part))
        for item, gradient, count in zip(parameters, gradients, used.tolist(), strict=True):
            item.grad = gradient if count else None

    @_together()
    def copy_first(self, tensors: Iterable[Tensor]) -> None:
        """Give all processes the first one's values, in place."""
        for tensor in tensors if self.fabric is not None else ():
            torch.distributed.broadcast(tensor.detach(), 0)

    def share(self, cases: Sequence[int], points: Sequence[int]) -> list[int]:
        """This process's part of ``cases``: the largest go first, each to the process with the fewest points."""
        if self.size == 1:
            return list(cases)
        loads, mine = [0] * self.size, []
        for case in sorted(cases, key=lambda index: -points[index]):
            rank = loads.index(min(loads))
            loads[rank] += points[case]
            if rank == self.rank:
                mine.append(case)
        return mine
