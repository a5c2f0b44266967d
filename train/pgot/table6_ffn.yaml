# PGOT paper, Table 6: designs of the feed-forward network.
recipe: paper
seeds: [0, 1, 2]
datasets: [Plasticity, Pipe, Airfoil, Elasticity]
model: PGOT
models:
  - name: standard FFN
    model_options: {ffn: plain}
  - name: standard MoE
    model_options: {ffn: moe}
  - name: fixed gate
    model_options: {fixed_gate: 0.5}
  - name: TaylorDecomp-FFN
