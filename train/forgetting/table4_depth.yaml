# Forgetting paper, Table 4: injection after one layer. Probe the runs to see the gradient shares of Figures 6 and 7.
recipe: paper
validation: true
seeds: [0, 1, 2]
datasets:
  - {name: LDC-NS, dataset: FlowBench}
  - {name: LDC-NSHT, dataset: FlowBench, dataset_options: {heat: true}}
  - {name: AirfRANS, dataset: AirfRANSGrid}
  - {name: Darcy, dataset: ZhaoDarcy}
models: [FNO, Transolver]
grid:
  memory: [none, "0", "1", "2", "3"]
