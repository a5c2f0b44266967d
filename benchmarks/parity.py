"""Our Transolver and FLARE beside PhysicsNeMo's, at equal size, inputs, optimizer and steps, on 400 plates.

Usage: python -m benchmarks.parity [ROOT]
"""

import sys

import torch

from benchmarks.accuracy import PEERS, PLAIN, SIZES
from benchmarks.peers import Peer
from pgot_pyg import fit
from pgot_pyg.datasets.opening import open_dataset
from pgot_pyg.models import MODELS

if __name__ == "__main__":
    dataset = open_dataset("Plate", *sys.argv[1:], options={"cases": 400})
    for name in PEERS:
        for source in ("ours", "PhysicsNeMo's"):
            errors = []
            for seed in range(3):
                torch.manual_seed(seed)
                sizes = (3, 1, 2, *SIZES[0])
                model = MODELS[name](*sizes) if source == "ours" else Peer(name, *sizes)
                surrogate = fit(model, dataset, epochs=8, lr=6e-3, seed=seed, quiet=True, **PLAIN)
                errors.append(f"{surrogate.metrics['relative_l2']['stress']:.4f}")
            print(f"{name}, {source}: {', '.join(errors)}", flush=True)
