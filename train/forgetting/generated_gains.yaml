# The gain from memory for four small models, at equal steps. Choose each model's placement by its validation error.
# `pgot probe` on the runs with none and all gives the probe curves.
epochs: 10
seeds: [0, 1, 2]
datasets: [PolygonDarcy, Cavity]
model_options: {num_layers: 4}
models: [FNO, LNO, Transolver, PGOT]
grid:
  memory: [none, early, late, all]
