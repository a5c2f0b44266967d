"""Surrogates of PDE solvers on PyTorch Geometric.

Names are exported lazily, so that importing one layer does not load the trainer or the mesh readers.
"""

import warnings
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgot_pyg.data import MeshData
    from pgot_pyg.errors import InputError
    from pgot_pyg.surrogate import Surrogate
    from pgot_pyg.training import fit

__all__ = ["InputError", "MeshData", "Surrogate", "fit"]

# PyG scripts a function as it is imported. From torch 2.14 on, that would put a warning before every command's output.
warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated", FutureWarning)

_HOMES = {"InputError": "errors", "MeshData": "data", "Surrogate": "surrogate", "fit": "training"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
