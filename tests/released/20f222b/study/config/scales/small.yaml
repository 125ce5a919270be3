# The paper's BFCL experiment on two cores, with SmolLM2-135M-Instruct.
# The pilot had its own warm start, 20 tasks x 3 episodes, and batches of 8 x 4. Its gains in S for
# uniform and visible were 0 and 0 at a rate of 1e-4; +0.020 and +0.035 at 4e-4, on two seeds; and
# +0.007 and +0.026 at 1.2e-3. Half of the best mean gain is the margin. Its seeds overstated both
# the gain and the precision. The reported batch is 6 x 4, to leave time for evaluation. To repeat it:
#   snakemake --cores all results/table2.csv --config scale=small 'only=[bfcl,low,high]' 'experiments={
#     bfcl: {seeds: [101, 102], pilot_seeds: [999], arms: [uniform, visible], evaluate_on: pilot,
#            fine_tuning: {seed: 100, pilot_seed: 999}, rollouts: {tasks: 8}, evaluation: {tasks: 30, episodes_per_task: 3}},
#     low: {extends: bfcl, lr_scale: 0.25, seeds: [102]}, high: {extends: bfcl, lr_scale: 3, seeds: [102]}}'
only: [bfcl, bfcl_own_tasks]
seeds_per_job: 3
arms_per_job: 1
job_memory_mb: 12000

models:
  smollm2:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    billions: 0.135
model: smollm2

seeds: [1]
pilot_seeds: [101]
sampling:
  temperature: 0.7
  max_turns: 3
  max_turn_tokens: 32
  max_episode_tokens: 8192
  batch_episodes: 2
rollouts: {tasks: 2, episodes_per_task: 2}
evaluation: {tasks: 2, episodes_per_task: 2}
user: {max_turn_tokens: 32}
update: {learning_rate: 5.0e-5, max_tokens: 8192, gradient_checkpointing: true}

experiments:
  bfcl:
    seeds: [1, 2, 3, 4, 5, 6]
    pilot_seeds: [101, 102]
    fine_tuning:
      seed: 0
      pilot_seed: 100
      scenarios: 109
      pilot_scenarios: 20
      result_tokens: 48
      epochs: 2
      batch_episodes: 2
      learning_rate: 3.0e-4
    tasks: {benchmark: bfcl, categories: [base], screen: {tasks: 40, episodes_per_task: 4}}
    sampling: {max_turns: 24, max_turn_tokens: 96, max_episode_tokens: 1280, batch_episodes: 128}
    rollouts: {tasks: 6, episodes_per_task: 4}
    evaluation: {tasks: 25, episodes_per_task: 2}
    update: {learning_rate: 4.0e-4, gradient_checkpointing: false, share_branches: true, micro_batch_tokens: 1536}
  # The positive control.
  bfcl_own_tasks: {extends: bfcl, arms: [uniform], evaluate_on: training, evaluation: {episodes_per_task: 4}}

  # Those below prove a path, and measure nothing. Name them in `--config only=...`.
  # Generated requests in the compact rendering, after a warm start.
  retail:
    seeds: [1, 2, 3]
    arms: [uniform, per_turn, shuffled]
    warm_start:
      seed: 0
      requests: 600
      demonstrations_per_request: 1
      error_rate: 0.1
      steps: 150
      batch_episodes: 4
      learning_rate: 3.0e-4
    sampling: {max_turns: 10, max_turn_tokens: 24, max_episode_tokens: 768, batch_episodes: 32}
    rollouts: {tasks: 6, episodes_per_task: 4}
    evaluation: {tasks: 16, episodes_per_task: 2}
    update: {micro_batch_tokens: 768, gradient_checkpointing: false}
  # The benchmarks' own tasks, cut down to a few turns. They prove the path, and measure nothing.
  retail_floor:
    extends: null
    arms: [uniform, per_turn]
    tasks: {benchmark: retail, state_only: true, held_out: [1, 9]}
  bfcl_prompted:
    arms: [uniform, visible]
    tasks:
      benchmark: bfcl
      categories: [base]
      # Tasks with one backend, whose tools fit the model's context.
      held_out: [multi_turn_base_1, multi_turn_base_3]
      training: [multi_turn_base_6, multi_turn_base_9]
    sampling: {max_turns: 6}
    update: {kl_coefficient: 6.0e-4}
  # This scale has one model, so nothing stands in for a smaller one or for another family.
  breadth: {extends: bfcl_prompted}
  reward_to_go: {extends: bfcl_prompted}
  thin_signal:
    first_seeds: 1
    arms: [uniform, per_turn]
    requests: {only_write: modify_pending_order_address}
  # One seed each, which proves the path and gives no interval.
  reads_writes: {extends: retail, first_seeds: 1}
  dose_10x: {first_seeds: 1}
  again_common: {first_seeds: 2}
  turn_spread: {first_seeds: 1}
  writes_turn_spread: {warm_start: {errors_at: writes, error_rate: 0.4}}

beyond:
  trial: {extends: retail}
  confirmation: {extends: retail, seeds: [4, 5, 6]}
  curves: {extends: retail, updates: 2, arms: [uniform, per_turn]}
  oracle_sweep: {extends: retail, shares: [0, 0.5, 1], exposures: [random]}
