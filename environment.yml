# conda env create -f environment.yml, in the checkout
name: genbounds
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - beautifulsoup4>=4.13
  - filelock>=3.30
  - h5py>=3.11
  - jinja2>=3.1
  - liac-arff>=2.5
  - llvmlite>=0.43
  - matplotlib-base>=3.8
  - msgspec>=0.19
  - numba>=0.60
  - numpy>=2.0
  - packaging<26 # Snakemake fails with later ones
  - pandas>=2.2
  - pillow>=10.1
  - pydantic>=2.8,<3
  - pytorch>=2.11,<3
  - pyyaml>=6
  - rich>=13.8
  - safetensors>=0.4
  - scipy>=1.13
  - seaborn>=0.13
  - smart_open>=7
  - tqdm>=4.66
  - typer>=0.16
  - pip
  - pip:
      - snakemake[reports]>=9.27,<9.28
      - snakemake-executor-plugin-slurm>=2.8,<3
      - snakemake-executor-plugin-slurm-jobstep==0.6.0 # 0.6.1 deletes SLURM_CONF, which some sites need
      - -e .
