# PGOT paper, Table 7: AirfRANS outside the training range.
recipe: paper
seeds: [0, 1, 2]
datasets:
  - name: unseen Reynolds numbers
    dataset: AirfRANS
    dataset_options: {task: reynolds}
  - name: unseen angles
    dataset: AirfRANS
    dataset_options: {task: aoa}
models: [MLP, GraphSAGE, PointNet, GraphUNet, MeshGraphNet, GNO, Transolver++, PGOT]
