note: The data is synthetic, and the model is tiny and sees two frames of each clip.
results: results/smolvlm2-plugin
systems:
  smolvlm2:
    strategy: plugin
    plugin: examples/plugins/smolvlm2.py:SmolVLM2
    options: {max_new_tokens: 32}
    environment: {venv: .venv-model}
    weights: hf://HuggingFaceTB/SmolVLM2-256M-Video-Instruct
    resources: {cpus: 2, mem_mb: 4000}
    input: {max_frames: 2, audio: false}
benchmarks:
  demo-trace:
    format: avtrace
    annotations: demo-data/avtrace
    sha256: any
    media: demo-data/avtrace/media
    limit: 1
