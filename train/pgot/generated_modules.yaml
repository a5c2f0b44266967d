# Do PGOT's two modules help? Each row changes the tuned recipe's network only; all get the same steps and size.
dataset: Plate
dataset_options: {cases: 400}
epochs: 50
batch_size: 16
subsample: 112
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
