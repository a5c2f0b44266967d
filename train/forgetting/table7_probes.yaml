# Forgetting paper, Table 7: these runs give the table through `pgot probe RUN [RUN ...]`.
recipe: paper
validation: true
seeds: [0, 1, 2]
datasets:
  - {name: LDC-NSHT, dataset: FlowBench, dataset_options: {heat: true}}
models: [FNO, Transolver, LNO]
grid:
  memory: [none, all]
