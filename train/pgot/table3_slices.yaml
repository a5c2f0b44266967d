# PGOT paper, Table 3: the number of slices.
recipe: paper
seeds: [0, 1, 2]
datasets: [Plasticity, Pipe, Airfoil, Elasticity]
model: PGOT
grid:
  model_options.num_slices: [8, 16, 32, 64, 128, 256]
