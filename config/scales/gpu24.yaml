# The paper's BFCL experiment with Qwen3-4B in place of Qwen3-8B, for one GPU of 24 GB.
# docs/models.md says how to run this.
device: cuda
engine: vllm
precision: float16  # bfloat16 would round most of each update away
job_memory_mb: 32000
job_cores: 8
job_minutes: 240

models:
  qwen3_4b: {name: Qwen/Qwen3-4B, revision: 1cfa9a7208912126459214e8b04321603b3df60c}
model: qwen3_4b

seeds: [1, 2, 3, 4, 5, 6, 7, 8]
pilot_seeds: [101, 102, 103]
tasks:
  benchmark: bfcl
  categories: [base]
  screen: {tasks: 64, episodes_per_task: 4}
vllm: {episodes: 16}  # as many as the cache holds
sampling:
  temperature: 0.7
  max_turns: 100
  max_turn_tokens: 512
  max_episode_tokens: 16384
  batch_episodes: 8  # for the torch engine
rollouts: {tasks: 8, episodes_per_task: 4}
evaluation: {tasks: 20, episodes_per_task: 4}
update: {learning_rate: 5.0e-5, max_tokens: 12288, gradient_checkpointing: true}

experiments:
  retail: {skip: true}  # its user is a 14B model
  bfcl: {}

beyond:
  trial: {extends: bfcl}
  confirmation: {extends: bfcl, seeds: [9, 10, 11, 12, 13, 14, 15, 16]}
