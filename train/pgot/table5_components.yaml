# PGOT paper, Table 5: each of the two modules left out.
recipe: paper
seeds: [0, 1, 2]
datasets: [Plasticity, Pipe, Airfoil, Elasticity]
model: PGOT
models:
  - name: without SpecGeo-Attention
    model_options: {geometry: false}
  - name: without TaylorDecomp-FFN
    model_options: {ffn: plain}
  - PGOT
