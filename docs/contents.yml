root: README
subtrees:
  - caption: Tutorials
    entries:
      - file: docs/tutorials/first-study
      - file: docs/tutorials/first-certificate
  - caption: Recipes
    entries:
      - file: docs/recipes/classifier
      - file: docs/recipes/regression
      - file: docs/recipes/transformer
      - file: docs/recipes/checkpoints
      - file: docs/recipes/test-a-bound
      - file: docs/recipes/cluster
  - caption: Explanations
    entries:
      - file: docs/explanations/certificates
      - file: docs/explanations/papers
      - file: docs/results
  - caption: Reference
    entries:
      - file: docs/reference/config
      - file: docs/reference/keys
      - file: docs/reference/data
      - file: docs/reference/models
      - file: docs/reference/own-code
      - file: docs/reference/python
      - file: docs/reference/api
      - file: docs/reference/risks
      - file: docs/reference/theorems
      - file: docs/reference/checks
      - file: docs/reference/bounds
      - file: docs/reference/measures
      - file: docs/reference/outputs
  - caption: Project
    entries:
      - file: CHANGELOG
      - file: docs/development
      - file: docs/adding
