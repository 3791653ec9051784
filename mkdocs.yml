site_name: logitkit
strict: true
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - tutorial.md
  - From a raw table:
      - command-line.md
      - files.md
      - additive.md
      - shipping.md
      - model-file.md
  - Estimators:
      - estimator.md
      - penalties.md
      - tuning.md
      - embeddings.md
      - gradient-descent.md
      - scale.md
  - evaluation.md
  - Inference:
      - inference.md
      - formulas.md
      - study-designs.md
      - reading-a-fit.md
  - api.md
  - performance.md
  - solver.md
  - contributing.md
validation:
  omitted_files: warn
  anchors: warn
  links:
    not_found: info  # some lead out to examples/, and tests/test_docs.py checks them all
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
