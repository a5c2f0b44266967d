"""Whole networks. Each maps a ``Data`` or ``Batch`` with ``pos`` and ``x`` to ``[N, out_channels]``."""

from pgot_pyg.registry import Registry

MODELS = Registry(
    "model",
    __name__,
    {
        "PGOT": "pgot:PGOT",
        "Transolver": "transolver:Transolver",
        "Transolver++": "transolver_plus:TransolverPlus",
        "FLARE": "flare:FLARE",
        "MeshGraphNet": "mesh_graph_net:MeshGraphNet",
        "GNO": "gno:GNO",
        "GraphSAGE": "graph_sage:GraphSAGE",
        "GraphUNet": "graph_unet:GraphUNet",
        "PointNet": "point_net:PointNet",
        "MLP": "mlp:MLP",
        "FNO": "fno:FNO",
        "LNO": "lno:LNO",
    },
)

__getattr__ = MODELS.export
