# PGOT paper, Table 2: the three design tasks.
recipe: paper
seeds: [0, 1, 2]
datasets: [ShapeNetCar, AirfRANS, AirCraft]
models: [MLP, GraphSAGE, PointNet, GraphUNet, MeshGraphNet, GNO, Transolver++, PGOT]
