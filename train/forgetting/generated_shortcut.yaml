# Does injection after the last layer break Transolver? The runs without memory are in generated_gains.yaml.
# `pgot probe` on these runs gives the gradient shares.
epochs: 10
seeds: [0, 1, 2]
datasets: [PolygonDarcy, Cavity]
model_options: {num_layers: 4}
memory: "3"
models: [Transolver, FNO]
grid:
  memory_injection: [film, add, concat]
