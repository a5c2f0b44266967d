dataset: ''
dataset_options: {}
model: PGOT
model_options:
  hidden_channels: 8
  num_layers: 1
  heads: 2
  num_slices: 4
recipe: tuned
epochs: 2
seed: 0
devices: 1
