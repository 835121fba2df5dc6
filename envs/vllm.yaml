# `environment: {conda: vllm}`. For Linux with NVIDIA GPUs. To change it, copy it and name the copy.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - vllm[audio]==0.35.0
