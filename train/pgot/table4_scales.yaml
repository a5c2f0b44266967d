# PGOT paper, Table 4: the number of geometric scales.
recipe: paper
seeds: [0, 1, 2]
datasets: [Plasticity, Pipe, Airfoil, Elasticity]
model: PGOT
grid:
  model_options.num_scales: [1, 2, 3, 4]
