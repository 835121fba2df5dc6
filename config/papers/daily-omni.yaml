# Daily-Omni: 1,197 four-way questions on everyday videos of 30 or 60 seconds, to be answered from picture and sound.
#
# You supply a model that takes both, such as one started with:
#   vllm serve Qwen/Qwen2.5-Omni-7B --port 8000
#
# The questions and Videos.tar are downloaded, which takes twice its size under HF_HOME while it is unpacked.
# The prompt and the reading of replies are ours, so a comparison with the paper is approximate.
# docs/formats/table.md describes the format.
results: results/daily-omni

models:
  omni:
    model: hosted_vllm/Qwen/Qwen2.5-Omni-7B
    api_base: http://127.0.0.1:8000/v1
    greedy: true

systems:
  sound-and-picture: {strategy: offline, model: omni, input: {video: frames, fps: 1, max_frames: 64, audio: true}}
  picture-only: {strategy: offline, model: omni, input: {video: frames, fps: 1, max_frames: 64, audio: false}}
  random: {strategy: prior}

benchmarks:
  daily-omni:
    format: table
    annotations: https://raw.githubusercontent.com/Lliar-liar/Daily-Omni/fccb83806fb5c7a4b791beafb8771b22bd55c557/qa.json
    sha256: 306ade96c4ef27e200e59c4fcdc7904573bfbbe48d97b1520fcec6d1dc6f9d4a
    # Put a commit in place of main to pin the videos too.
    media: {archives: "hf://datasets/liarliar/Daily-Omni@main/Videos.tar"}
    kind: choice
    columns: {question: Question, options: Choice, answer: Answer, task: Type, video: "{video_id}/{video_id}_video.mp4"}
    # limit: 5  # of each of the six tasks: a pilot, whose replies the full run uses again
