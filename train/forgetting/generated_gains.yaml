# The gain from memory for four small models, at equal steps. Choose each model's placement by its validation error.
# `pgot probe` on these runs gives the probe curves.
epochs: 6
batch_size: 2
seeds: [0, 1, 2]
datasets: [PolygonDarcy, Cavity]
dataset_options: {cases: 300}
model_options: {num_layers: 4}
models:
  - FNO
  - {model: LNO, model_options: {resolution: 32}}
  - {model: Transolver, subsample: 496, features: [WallFeatures]}
  - {model: PGOT, subsample: 496}
grid:
  memory: [none, early, late]
