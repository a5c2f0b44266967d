"""The training loop."""

import math
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from pgot_pyg.errors import InputError
from pgot_pyg.models.base import MeshModel
from pgot_pyg.nn.kernels import fast_products
from pgot_pyg.surrogate.model_file import MODEL_FILE
from pgot_pyg.training.batches import Batches, reseed
from pgot_pyg.training.clock import Clock
from pgot_pyg.training.interrupts import stop_requests
from pgot_pyg.training.losses import Loss
from pgot_pyg.training.optimizers import build_optimizers, clip_gradients, schedule, set_rates
from pgot_pyg.training.run_folder import CHECKPOINT, RunFolder, RunRecord, serialize

REPORTS = 100
CHECKPOINT_SECONDS = 10.0
CHECKPOINT_SHARE = 0.01
# A forward pass costs about a third of a step, so validation then takes about 4 % of the run.
POINTS_BETWEEN_VALIDATIONS = 8
DIVERGED = 1e3
_DTYPES = {"float32": torch.float32, "bf16": torch.bfloat16}


@dataclass
class State:
    """Where a run stands. The order of cases and all random numbers follow from ``step``."""

    step: int = 0
    progress: float = 0.0
    seconds: float = 0.0
    first_loss: float = math.inf
    best_loss: float = math.inf
    loss_sum: float = 0.0
    loss_cases: int = 0
    unvalidated_points: int = 0
    log: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    """Trains ``batches.surrogate.model`` in place, and leaves it with the weights to keep.

    Args:
        record: The run's settings.
        batches: The encoded cases.
        loss: What is minimised.
        clock: Tells the progress.
        folder: Takes the log and the checkpoints.
    """

    def __init__(self, record: RunRecord, batches: Batches, loss: Loss, clock: Clock, folder: RunFolder) -> None:
        self.config, self.recipe, self.path = record.config, record.recipe, record.path
        self.batches, self.loss, self.clock, self.folder = batches, loss, clock, folder
        self.surrogate, self.devices = batches.surrogate, batches.devices
        self.model = self.surrogate.model
        self.parameters: list[Tensor] = [item for item in self.model.parameters() if item.requires_grad]
        self.optimizers = build_optimizers(self.parameters, self.recipe, _DTYPES[self.path.muon_precision])
        self.state = State()
        self.best: dict[str, Tensor] | None = None
        self._next_checkpoint = -math.inf

    def state_dict(self) -> dict[str, Any]:
        self.state.seconds = self.clock.elapsed()
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        weights = dict(self.model.state_dict())
        return {"state": asdict(self.state), "model": weights, "best": self.best, "optimizers": optimizers}

    def start(self, checkpoint: dict[str, Any] | None) -> None:
        """Take up a checkpoint, or else the first process's initial weights."""
        if checkpoint is None:
            self.devices.copy_first(self.model.parameters())
            return
        self.model.load_state_dict(checkpoint["model"])
        for optimizer, state in zip(self.optimizers, checkpoint["optimizers"], strict=True):
            optimizer.load_state_dict(state)
        self.state, self.best = State(**checkpoint["state"]), checkpoint["best"]
        self.clock.continue_from(self.state.seconds)

    def run(self, quiet: bool) -> None:
        state, layout = self.state, "Training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        self.model.train()
        bar = tqdm(total=1, initial=state.progress, bar_format=layout, mininterval=0.5, smoothing=0.05, disable=quiet)
        with stop_requests(self.config.out is not None) as stop, bar:
            while state.progress < 1:
                # The state is written only once it has given a sound step, so a checkpoint is never a diverged one.
                due = self.folder.path is not None and time.monotonic() >= self._next_checkpoint
                files = self._snapshot() if due else {}
                self._step()
                self._write(files)
                before = state.progress
                mine = self.clock.progress(state.step, before) if self.devices.rank == 0 else 0.0
                state.progress, stopping = self.devices.sum(mine, stop.is_set())
                if int(state.progress * REPORTS) > int(before * REPORTS):
                    bar.set_postfix_str(self._report(), refresh=False)
                bar.update(min(state.progress - before, 1 - bar.n))
                if stopping:
                    break
            self._write(self._snapshot() if self.folder.path is not None else {})
            (stopping,) = self.devices.sum(stop.is_set())
        if stopping:
            raise KeyboardInterrupt(f"Stopped and saved at step {state.step}. Repeat the command with --resume.")
        self.devices.copy_first(self.model.buffers())
        if self.best is not None:
            self.model.load_state_dict(self.best)
        self.model.zero_grad()

    def _step(self) -> None:
        state, cases = self.state, self.batches.cases_of(self.state.step)
        for item in self.parameters:
            item.grad = None
        total = 0.0
        if (batch := self.batches.training_batch(state.step)) is not None:
            reseed(self.config.seed, state.step, -2 - self.devices.rank)
            with fast_products(batch.pos) if isinstance(self.model, MeshModel) else nullcontext():
                with torch.autocast(self.devices.device.type, torch.bfloat16, enabled=self.path.precision == "bf16"):
                    output = self.surrogate.forward(batch)
                losses = self.loss(output, batch).sum()
                (losses / self.loss.divisor(len(cases))).backward()
            total = losses.item()
        self.devices.sum_gradients(self.parameters)
        (total,) = self.devices.sum(total)
        norm = clip_gradients(self.parameters, self.recipe.clip)
        mean = total / len(cases)
        state.first_loss = mean if state.step == 0 else state.first_loss
        if not (mean <= DIVERGED * max(state.first_loss, 1) and math.isfinite(norm)):
            kept = f" The last good checkpoint is kept in {self.folder.path}." if self.folder.has(CHECKPOINT) else ""
            raise InputError(
                f"Training diverged at step {state.step} (loss {mean:.3g}, gradient norm {norm:.3g}).{kept} "
                f"Train again with --lr below {self.recipe.lr:g}."
            )
        set_rates(self.optimizers, *schedule(self.recipe, state.progress))
        for optimizer in self.optimizers:
            optimizer.step()
        state.step += 1
        state.loss_sum += total
        state.loss_cases += len(cases)
        state.unvalidated_points += sum(self.batches.points[index] for index in cases)

    def _report(self) -> str:
        """Add a row to the log, validating if that is due. Returns a line for the progress bar."""
        state = self.state
        row: dict[str, Any] = {
            "step": state.step,
            "epoch": state.step / self.batches.steps_per_epoch,
            "seconds": round(self.clock.elapsed(), 2),
            "lr": self.optimizers[0].param_groups[0]["lr"],
            "loss": state.loss_sum / state.loss_cases,
        }
        state.loss_sum, state.loss_cases = 0.0, 0
        if isinstance(layers := getattr(self.model, "layers", None), torch.nn.ModuleList):
            row["gradient_share"] = _gradient_shares(layers)
        points = sum(self.batches.points[index] for index in self.batches.val)
        if points and (state.progress >= 1 or state.unvalidated_points >= POINTS_BETWEEN_VALIDATIONS * points):
            state.unvalidated_points = 0
            loss = self._validate()
            row["val_loss"] = loss if math.isfinite(loss) else None
            if loss < state.best_loss and self.config.recipe == "tuned":
                state.best_loss = loss
                self.best = {name: value.detach().clone() for name, value in self.model.state_dict().items()}
        state.log.append(row)
        self.folder.write_log(state.log)
        latest = next((item["val_loss"] for item in reversed(state.log) if item.get("val_loss")), None)
        return f"epoch {row['epoch']:.0f}, loss {row['loss']:.3g}" + (f", validation {latest:.3g}" if latest else "")

    @torch.no_grad()
    def _validate(self) -> float:
        self.devices.copy_first(self.model.buffers())
        self.model.eval()
        with torch.compiler.set_stance("force_eager"):
            total = sum(
                self.loss(self.surrogate.forward(batch), batch).sum().item()
                for batch in self.batches.validation_batches()
            )
        self.model.train()
        return self.devices.sum(total)[0] / len(self.batches.val)

    def _snapshot(self) -> dict[str, bytes]:
        return {MODEL_FILE: self.surrogate.serialize(self.best), CHECKPOINT: serialize(self.state_dict())}

    def _write(self, files: dict[str, bytes]) -> None:
        """Write a snapshot, and put the next one off for long enough that saving costs little."""
        if not files:
            return
        began = time.monotonic()
        for name, content in files.items():
            self.folder.write(name, content)
        now = time.monotonic()
        self._next_checkpoint = now + max(CHECKPOINT_SECONDS, (now - began) / CHECKPOINT_SHARE)


def _gradient_shares(layers: torch.nn.ModuleList) -> list[float]:
    """Each layer's gradient norm, as a share of their sum."""
    norms = [clip_gradients(layer.parameters(), None) for layer in layers]
    return [round(norm / (sum(norms) or 1), 5) for norm in norms]
