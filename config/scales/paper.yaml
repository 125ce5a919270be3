# The replication proper: the paper's models and tasks, on vLLM. Each job needs one 80 GB GPU.
# "Ours" marks what the paper leaves open. docs/models.md says how to run this.
evidence: replication
device: cuda
engine: vllm
precision: float16  # ours: the paper names none. bfloat16 would round most of each update away
job_memory_mb: 96000
job_cores: 8
job_minutes: 480

# Ours: the revisions.
models:
  qwen3_14b: {name: Qwen/Qwen3-14B, revision: 40c069824f4251a91eefaf281ebe4c544efd3e18}
  qwen3_8b: {name: Qwen/Qwen3-8B, revision: b968826d9c46dd6066d109eabc6255188de91218}
  qwen3_4b: {name: Qwen/Qwen3-4B, revision: 1cfa9a7208912126459214e8b04321603b3df60c}
  llama31_8b:
    name: meta-llama/Llama-3.1-8B-Instruct
    revision: 0e9e39f249a16976918f6564b8830bc894c89659
  toolace2_8b:
    name: Team-ACE/ToolACE-2-Llama-3.1-8B
    revision: main  # not pinned: the run records the commit that it fetches
    format: python_calls

user: {model: qwen3_14b, temperature: 0.5, max_turn_tokens: 512}
pilot_seeds: [101, 102, 103]
sampling:
  temperature: 0.7
  max_turns: 100
  max_turn_tokens: 512
  max_episode_tokens: 32768
  batch_episodes: 16  # for the torch engine; vLLM has vllm.episodes
rollouts: {tasks: 8, episodes_per_task: 6}
evaluation: {tasks: 20, episodes_per_task: 4}
update: {learning_rate: 5.0e-5, micro_batch_tokens: 16384, gradient_checkpointing: true}

experiments:
  retail:
    model: qwen3_14b
    seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]  # ours; the paper's 5 are also reported alone
    tasks:
      benchmark: retail
      state_only: true
      held_out: [1, 9, 11, 22, 30, 49, 56, 73, 74, 75, 81, 85, 86, 90, 91, 93, 94, 98, 100]
      ungradable: 1  # ours: the twentieth is drawn
  # The 14B user leaves little room for the two caches.
  retail_smaller: {model: qwen3_8b, seeds: [1, 2, 3], vllm: {episodes: 16}}
  # Ours: the seeds of the three null settings.
  retail_floor: &floor {model: qwen3_4b, seeds: [1, 2, 3], pilot_success: [0, 0.1], vllm: {episodes: 16}}
  retail_floor_llama: {<<: *floor, model: llama31_8b}
  thin_signal:
    seeds: [1, 2, 3]
    vllm: {episodes: 32}
    tasks: {benchmark: telecom, state_only: false, held_out: [], ungradable: 0}

  bfcl:
    model: qwen3_8b
    seeds: [1, 2, 3, 4, 5, 6, 7, 8]
    tasks:
      benchmark: bfcl
      categories: [base]  # ours
      screen: {tasks: 64, episodes_per_task: 4}  # ours
    rollouts: {episodes_per_task: 4}
  # The main set (1-8) and its two replications (9-12 and 13-32).
  cross_family:
    model: toolace2_8b
    seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
            13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
  breadth:
    seeds: [13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]

  # The paper's numbers of seeds. Ours: those of the open choices.
  reads_writes: {seeds: [1, 2, 3, 4]}
  dose_10x: {first_seeds: 2}
  again_common: {first_seeds: 4}
  turn_spread: {first_seeds: 5}
  # The headline contrast as the paper may have run it: its models are published in bfloat16.
  in_bfloat16: {extends: turn_spread, precision: bfloat16, arms: [uniform, per_turn, all_turns]}

beyond:
  confirmation:
    seeds: [13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
