"""Published benchmarks, generated problems and a user's folder, as PyG datasets."""

from pgot_pyg.registry import Registry

DATASETS = Registry(
    "dataset",
    __name__,
    {
        "Plate": "generated.plate:Plate",
        "Bracket": "generated.bracket:Bracket",
        "PolygonDarcy": "generated.darcy:PolygonDarcy",
        "Cavity": "generated.cavity:Cavity",
        "Elasticity": "published.geo_fno:Elasticity",
        "Plasticity": "published.plasticity:Plasticity",
        "Airfoil": "published.geo_fno:Airfoil",
        "Pipe": "published.geo_fno:Pipe",
        "ShapeNetCar": "published.shapenet_car:ShapeNetCar",
        "AirfRANS": "published.airfrans:AirfRANS",
        "AirfRANSGrid": "published.airfrans_grid:AirfRANSGrid",
        "AirCraft": "published.aircraft:AirCraft",
        "FlowBench": "published.flowbench:FlowBench",
        "ZhaoDarcy": "published.zhao_darcy:ZhaoDarcy",
    },
)


def __getattr__(name: str) -> type:
    if name == "MeshFolder":
        from pgot_pyg.datasets.folder import MeshFolder

        return MeshFolder
    return DATASETS.export(name)
