# StreamMind on StreamArena: whole, with each of five parts switched off, and with key frames thinned by novelty.
# The paper has no ablation, so only the first row can be set beside its figures. See docs/streammind.md.
#
# You supply:
#   1. A vLLM server with the model, at `api_base`. It must take 30 images in one request.
#   2. GEMINI_API_KEY for the judge, and SERPER_API_KEY for search.
#   3. Room for the videos (321 GB for all) and for their frames at 2 fps.
#
# The Memory Writer makes 900 calls for an hour of video, some 320,000 for the whole benchmark. Its requests are the
# same in every row, so they are paid for once. Start with a few videos, and remove `videos:` for the full run.
results: results/streammind-ablation

models:
  # vllm serve Qwen/Qwen3.5-397B-A17B --port 8000 -tp 8 --max-model-len 262144 --reasoning-parser qwen3
  qwen:
    model: hosted_vllm/Qwen/Qwen3.5-397B-A17B
    api_base: http://127.0.0.1:8000/v1
    hears: false
    concurrency: 32
    # No `params:` here: they would go over the paper's temperature and token limit for each worker.
  judge:
    model: gemini/gemini-3.1-pro-preview

systems:
  streammind:
    <<: &agent
      strategy: streammind
      model: qwen
      # Text search only. For search by picture, add `image_folder:` (a folder that you serve on the web) and
      # `image_url:` (its address). With no key or network, use {folder: PATH} instead.
      search: {backend: serper}
    published_as: StreamMind
  "no":
    <<: *agent
    sweep:
      without: {monitor: [monitor], recall: [recall], search: [search], graph: [graph], key-frames: [key_frames]}
  # Thinning starts only when the store is full, and 4,000 frames may last for a whole video. So this row is the
  # same as the first wherever they do, and the two small stores below show what the choice of thinning is worth.
  novelty: {<<: *agent, memory: {thinning: novelty}}
  oldest-250: {<<: *agent, memory: {key_frames: 250}}
  novelty-250: {<<: *agent, memory: {key_frames: 250, thinning: novelty}}

benchmarks:
  streamarena:
    format: streamarena
    annotations: hf://datasets/hkuzxc/StreamArena@2960c360deba57b717a17ab66a3ae80f5358a6a3
    media: {archives: "hf://datasets/hkuzxc/StreamArena@2960c360deba57b717a17ab66a3ae80f5358a6a3"}
    judge: judge
    videos: 5

report: {baseline: streammind}
