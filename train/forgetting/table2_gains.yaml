# Forgetting paper, Table 2: each model without memory and with it. The paper reports the best of seven placements
# by test error. Choose by validation error instead; table8_placements.yaml adds the single layers.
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
  memory: [none, early, late, all]
