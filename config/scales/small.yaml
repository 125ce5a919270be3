# The paper's BFCL experiment on two cores, with SmolLM2-135M-Instruct.
# The pilot had its own warm start, 20 tasks x 3 episodes, and batches of 8 x 4. Its gains in S for
# uniform and visible were 0 and 0 at a rate of 1e-4; +0.020 and +0.035 at 4e-4, on two seeds; and
# +0.007 and +0.026 at 1.2e-3. Half of the best mean gain is the margin. Its seeds overstated both
# the gain and the precision. The reported batch is 6 x 4, to leave time for evaluation. To repeat it:
#   snakemake --cores all results/table2.csv --config scale=small 'only=[bfcl,low,high]' 'experiments={
#     bfcl: {seeds: [101, 102], pilot_seeds: [999], arms: [uniform, visible], evaluate_on: pilot,
#            fine_tuning: {seed: 100, pilot_seed: 999}, rollouts: {tasks: 8}, evaluation: {tasks: 30, episodes_per_task: 3}},
#     low: {extends: bfcl, lr_scale: 0.25, seeds: [102]}, high: {extends: bfcl, lr_scale: 3, seeds: [102]}}'
job_memory_mb: 12000

models:
  smollm2:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    billions: 0.135
model: smollm2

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
sampling:
  temperature: 0.7
  max_turns: 24
  max_turn_tokens: 96
  max_episode_tokens: 1280
  batch_episodes: 128
rollouts: {tasks: 6, episodes_per_task: 4}
evaluation: {tasks: 25, episodes_per_task: 2}
update: {learning_rate: 4.0e-4, max_tokens: 8192, share_branches: true, micro_batch_tokens: 1536}

experiments:
  retail: {skip: true}  # its episodes are too long for a CPU
  bfcl: {}
  reward_to_go: {skip: true}
  # The positive control.
  bfcl_own_tasks: {extends: bfcl, arms: [uniform], evaluate_on: training, evaluation: {episodes_per_task: 4}}

beyond:
  # A second set of 25 held-out tasks leaves only 20 of BFCL's scenarios to train on. So these two
  # screen those 20, and share the fine-tuned model with `bfcl`, but not its batches.
  trial: &two_sets {extends: bfcl, tasks: {screen: {tasks: 20}}}
  confirmation: {<<: *two_sets, seeds: [7, 8, 9, 10, 11, 12]}
  leaderboard: {skip: true}  # its hundreds of updates would take days
  curves: {extends: bfcl, seeds: [13, 14, 15, 16, 17, 18], updates: 3, evaluate_every: 1, arms: [uniform, visible]}
