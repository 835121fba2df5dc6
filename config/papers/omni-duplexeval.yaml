# Omni-DuplexEval's main table: five streaming models on 660 clips, judged by Gemini 3 Flash.
#
# You supply:
#   1. The release (18 GB):  hf download Hothan/Omni-DuplexEval --repo-type dataset --local-dir data/omni-duplexeval
#   2. GEMINI_API_KEY for the judge.
#   3. Each model's timed responses, as replies/<row>/<split>/<id>.json. These models speak while they watch, which a
#      chat endpoint cannot do, so they run in their own code. Delete a row that you cannot fill.
#
# The judge's prompts are ours. docs/papers.md lists what we had to choose.
results: results/omni-duplexeval

models:
  judge:
    model: gemini/gemini-3-flash-preview
    concurrency: 32
    params: {temperature: 0.1, reasoning_effort: high}  # the paper says only that thinking is on
    # max_cost: 300

systems:
  # Or wrap a model's own code:  {strategy: plugin, plugin: "my_wrapper.py:Model", mode: continuous}
  # A model with a chat endpoint can be polled:  {strategy: recent_window, model: NAME, window: 8}
  livecc-base: {strategy: imported, path: replies/livecc-base, published_as: LiveCC-Base}
  livecc-inst: {strategy: imported, path: replies/livecc-inst, published_as: LiveCC-Inst}
  streamingvlm: {strategy: imported, path: replies/streamingvlm, published_as: StreamingVLM}
  mmduet2: {strategy: imported, path: replies/mmduet2, published_as: MMDuet2}
  minicpm-o-4.5: {strategy: imported, path: replies/minicpm-o-4.5, published_as: MiniCPM-o 4.5}

benchmarks:
  omni-duplexeval:
    format: omni-duplexeval
    annotations: data/omni-duplexeval
    protocol: paper
    question: speech  # as in the paper: a system that runs here hears the question, and does not read it
    judge: judge
    # limit: 5  # a pilot, whose verdicts the full run uses again
