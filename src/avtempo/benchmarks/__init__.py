"""Benchmarks: each loads its release, and owns its prompts, grading and aggregation. None knows a system."""

FORMATS = {
    "avtrace": "avtempo.benchmarks.avtrace:AVTrace",
    "streamarena": "avtempo.benchmarks.streamarena:StreamArena",
    "omni-duplexeval": "avtempo.benchmarks.omni_duplexeval:OmniDuplexEval",
    "qvhighlights": "avtempo.benchmarks.qvhighlights:QVHighlights",
    "charades-sta": "avtempo.benchmarks.charades_sta:CharadesSTA",
    "ovo-bench": "avtempo.benchmarks.ovo_bench:OVOBench",
    "streamingbench": "avtempo.benchmarks.streamingbench:StreamingBench",
    "falls": "avtempo.benchmarks.falls:Falls",
    "table": "avtempo.benchmarks.table:Table",
}
