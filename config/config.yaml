# The demo. Its data is generated into demo-data/, and it needs no key, GPU or download.
note: >-
  This is the demo. Its data is synthetic, and its systems are built-in baselines,
  so these numbers say nothing about any model or any real benchmark.
results: results
systems:
  detector: {strategy: signal_detector}
  random: {strategy: prior}
  constant: {strategy: constant}
  change: {strategy: change_detector}
  delay: {strategy: fixed_delay}
  silent: {strategy: silent}
benchmarks:
  demo-trace:
    format: avtrace
    annotations: demo-data/avtrace
    sha256: any
    media: demo-data/avtrace/media
    systems: [detector, random, constant]
  demo-arena:
    format: streamarena
    annotations: demo-data/streamarena
    media: demo-data/streamarena/media
    judge: lexical
    systems: [change, delay, silent]
  demo-duplex:
    format: omni-duplexeval
    annotations: demo-data/omni-duplexeval
    judge: lexical
    systems: [change, delay, silent]
