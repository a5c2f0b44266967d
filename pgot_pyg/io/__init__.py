"""Mesh files and case tables in, ``MeshData`` and predictions out.

Names are exported lazily: reading a table loads no VTK, and reading a mesh loads no torch.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgot_pyg.io.cases import CaseRow, list_cases
    from pgot_pyg.io.convert import read_case, to_case
    from pgot_pyg.io.mesh import Mesh
    from pgot_pyg.io.reading import read_mesh
    from pgot_pyg.io.tables import write_table
    from pgot_pyg.io.writing import write_case, write_mesh

__all__ = [
    "CaseRow",
    "Mesh",
    "list_cases",
    "read_case",
    "read_mesh",
    "to_case",
    "write_case",
    "write_mesh",
    "write_table",
]

_HOMES = {
    "CaseRow": "cases",
    "Mesh": "mesh",
    "list_cases": "cases",
    "read_case": "convert",
    "read_mesh": "reading",
    "to_case": "convert",
    "write_case": "writing",
    "write_mesh": "writing",
    "write_table": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
