# Does injection after the last layer break Transolver? The runs without memory are in generated_gains.yaml.
# `pgot probe` on these runs gives the gradient shares.
epochs: 6
batch_size: 2
seeds: [0, 1, 2]
datasets: [PolygonDarcy, Cavity]
dataset_options: {cases: 300}
model: Transolver
model_options: {num_layers: 4}
subsample: 496
features: [WallFeatures]
memory: "3"
