note: The data is synthetic, and the plug-in only tells colours apart.
results: results/colour-watcher
systems:
  colours:
    strategy: plugin
    plugin: examples/plugins/colour_watcher.py:ColourWatcher
    mode: continuous
    input: {fps: 2, resolution: 160x90, audio: false, transcript: false}
benchmarks:
  demo-arena:
    format: streamarena
    judge: lexical
    annotations: demo-data/streamarena
    media: demo-data/streamarena/media
