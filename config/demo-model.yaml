# `make demo-model`: a small real model, which the job serves for itself on the CPU, on the demo's data.
note: >-
  The data is synthetic and the model is tiny and sees two frames of each clip,
  so these numbers say nothing about any real benchmark.
results: results/demo-model
models:
  smolvlm2:
    model: hosted_vllm/smolvlm2
    serve: python scripts/serve_smolvlm.py --port {port}
    environment: {venv: .venv-model}
    weights: hf://HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    resources: {cpus: 2, mem_mb: 4000}
    hears: false
    concurrency: 1
    params: {temperature: 0, max_tokens: 32}
systems:
  smolvlm2:
    strategy: offline
    model: smolvlm2
    input: {video: frames, max_frames: 2, audio: false}
  detector: {strategy: signal_detector}
  random: {strategy: prior}
benchmarks:
  demo-trace:
    format: avtrace
    annotations: demo-data/avtrace
    sha256: any
    media: demo-data/avtrace/media
    limit: 2
