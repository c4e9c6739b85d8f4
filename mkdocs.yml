site_name: polysep
theme: readthedocs
markdown_extensions: [tables, fenced_code]
nav:
  - index.md
  - command-line.md
  - files.md
  - deploying.md
  - explaining.md
  - optimising.md
  - large-tables.md
  - benchmarks.md
  - trainer.md
  - max-min-paper.md
  - accpm-paper.md
  - solvers.md
  - model-format.md
  - architecture.md
