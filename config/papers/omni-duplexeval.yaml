# Omni-DuplexEval's main table: five streaming models on 660 clips, judged by Gemini 3 Flash.
#
# You supply:
#   1. The release (18 GB):  hf download Hothan/Omni-DuplexEval --repo-type dataset --local-dir data/omni-duplexeval
#      Its videos take as much again in the results folder.
#   2. GEMINI_API_KEY for the judge.
#   3. A GPU for the models, which run one after another in their own code: see docs/adapters.md.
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
  livecc-base:
    strategy: plugin
    plugin: livecc
    options: {checkpoint: chenjoya/LiveCC-7B-Base}
    published_as: LiveCC-Base
  livecc-inst: {strategy: plugin, plugin: livecc, published_as: LiveCC-Inst}
  streamingvlm: {strategy: plugin, plugin: streamingvlm, published_as: StreamingVLM}
  mmduet2: {strategy: plugin, plugin: mmduet2, published_as: MMDuet2}
  minicpm-o-4.5: {strategy: plugin, plugin: minicpm-o, published_as: MiniCPM-o 4.5}

benchmarks:
  omni-duplexeval:
    <<: &release
      format: omni-duplexeval
      annotations: data/omni-duplexeval
      protocol: paper
      judge: judge
      # limit: 5  # a pilot, whose verdicts the full run uses again
    question: speech  # as in the paper: the model hears the question, and does not read it
    systems: [minicpm-o-4.5]
  # The paper does not say how the question reached the models that cannot hear. They read it when its speech ends.
  omni-duplexeval-text:
    <<: *release
    question: text
    systems: [livecc-base, livecc-inst, streamingvlm, mmduet2]
