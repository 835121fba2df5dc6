# `environment: {conda: transformers}`, for `transformers serve`. To change it, copy it and name the copy.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - transformers[serving]==5.27.1
      - num2words==0.5.14
      - pillow==13.0.0
      - python-multipart==0.0.37
      - requests==2.34.2
      - soundfile==0.14.0
      - soxr==1.2.0
      - torch==2.14.1
      - torchvision==0.29.1
