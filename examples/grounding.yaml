note: The data is synthetic, and the systems are baselines.
results: results/grounding
systems:
  detector: {strategy: signal_detector}
  random: {strategy: prior}
benchmarks:
  shapes:
    format: examples/grounding:Grounding
    annotations: examples/grounding-queries.jsonl
    media: demo-data/avtrace/media
