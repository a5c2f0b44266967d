# Forgetting paper, Table 5: the two encoders, with injection after every layer.
recipe: paper
validation: true
seeds: [0, 1, 2]
datasets:
  - {name: LDC-NS, dataset: FlowBench}
  - {name: LDC-NSHT, dataset: FlowBench, dataset_options: {heat: true}}
  - {name: AirfRANS, dataset: AirfRANSGrid}
  - {name: Darcy, dataset: ZhaoDarcy}
models:
  - FNO
  - {name: "FNO, U-Net", model: FNO, memory: all, memory_encoder: unet}
  - {name: "FNO, DeepONet", model: FNO, memory: all, memory_encoder: deeponet}
  - Transolver
  - {name: "Transolver, U-Net", model: Transolver, memory: all, memory_encoder: unet}
  - {name: "Transolver, DeepONet", model: Transolver, memory: all, memory_encoder: deeponet}
