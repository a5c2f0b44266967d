# Do PGOT's two modules help? Each row changes the tuned recipe's network only; all get the same time and size.
dataset: Plate
dataset_options: {cases: 400}
minutes: 0.5
seeds: [0, 1, 2]
models:
  - name: paper blocks
    model: PGOT
    model_options: {mixing: attention, geometry: true, ffn: taylor}
  - name: without geometry injection
    model: PGOT
    model_options: {mixing: attention, geometry: false, ffn: taylor}
  - name: with a plain FFN
    model: PGOT
    model_options: {mixing: attention, geometry: true, ffn: plain}
  - name: tuned blocks
    model: PGOT
