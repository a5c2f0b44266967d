site_name: pgot_pyg
theme:
  name: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
nav:
  - Quick start: index.md
  - Your own data:
      - your-data.md
      - formats.md
      - training.md
      - design-loop.md
      - trust.md
      - forces.md
  - Research:
      - layers.md
      - benchmarks.md
      - comparing.md
      - memory.md
  - Scale:
      - large-meshes.md
      - devices.md
  - results.md
  - Reference:
      - commands.md
      - api.md
      - data.md
      - architecture.md
