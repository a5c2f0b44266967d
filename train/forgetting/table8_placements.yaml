# Forgetting paper, Table 8: every placement, with FiLM and the U-Net.
recipe: paper
validation: true
seeds: [0, 1, 2]
datasets:
  - {name: LDC-NS, dataset: FlowBench}
  - {name: LDC-NSHT, dataset: FlowBench, dataset_options: {heat: true}}
  - {name: AirfRANS, dataset: AirfRANSGrid}
  - {name: Darcy, dataset: ZhaoDarcy}
models: [FNO, Transolver, LNO]
grid:
  memory: [none, early, late, all, "0", "1", "2", "3"]
