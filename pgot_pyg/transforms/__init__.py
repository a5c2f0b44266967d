"""PyG transforms. Each is a dataclass of plain values, so that its repr and the model file hold every setting."""

from pgot_pyg.registry import Registry

TRANSFORMS = Registry(
    "transform",
    __name__,
    {
        "Coordinates": "coordinates:Coordinates",
        "WallFeatures": "wall:WallFeatures",
        "ShapeFeatures": "shape:ShapeFeatures",
        "CloudFeatures": "shape:CloudFeatures",
        "Subsample": "subsample:Subsample",
        "MeshEdges": "graph:MeshEdges",
        "NeighborGraph": "graph:NeighborGraph",
        "GraphLevels": "graph:GraphLevels",
        "Rasterize": "rasterize:Rasterize",
        "PointGeometry": "rasterize:PointGeometry",
    },
)

__getattr__ = TRANSFORMS.export
