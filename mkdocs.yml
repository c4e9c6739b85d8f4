site_name: polysep
theme: readthedocs
markdown_extensions: [tables, fenced_code]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - from-svm.md
  - command-line.md
  - files.md
  - deploying.md
  - explaining.md
  - optimising.md
  - large-tables.md
  - benchmarks.md
  - speed.md
  - trainer.md
  - max-min-paper.md
  - accpm-paper.md
  - solvers.md
  - api.md
  - model-format.md
  - architecture.md
