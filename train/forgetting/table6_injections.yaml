# Forgetting paper, Table 6: the three kinds of injection. The runs without memory are in table2_gains.yaml.
recipe: paper
validation: true
seeds: [0, 1, 2]
datasets:
  - {name: LDC-NS, dataset: FlowBench}
models: [FNO, Transolver]
grid:
  memory: [early, late, "3"]
  memory_injection: [film, add, concat]
