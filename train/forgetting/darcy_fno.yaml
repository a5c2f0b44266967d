# FNO on unseen families of polygons, without memory and with it. Both get the same recipe, sizes and minutes.
dataset: PolygonDarcy
model: FNO
minutes: 8
seeds: [0, 1, 2]
grid:
  memory: [none, early]
