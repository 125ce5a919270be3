# The same project and the same locked versions as `make`. Create it from the project's root.
name: turncredit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .[dev]
