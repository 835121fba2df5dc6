note: The data is synthetic, and the systems are baselines.
results: results/questions
systems:
  detector: {strategy: signal_detector}
  watcher: {strategy: change_detector}
  random: {strategy: prior}
benchmarks:
  mine:
    format: table
    judge: lexical  # it only matches words. For real questions, name a model
    annotations: examples/questions.csv
    media: demo-data/avtrace/media
