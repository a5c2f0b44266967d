# PGOT paper, Table 1: the four standard benchmarks.
recipe: paper
seeds: [0, 1, 2]
datasets: [Plasticity, Pipe, Airfoil, Elasticity]
models: [Transolver++, PGOT]
