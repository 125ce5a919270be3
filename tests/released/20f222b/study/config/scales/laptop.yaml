# The whole study on two cores, with miniature policies.
# Tuned on the pilot's seeds, warm starts and tasks alone, toward properties that favour no arm.
# Each source has the learning rate with the best mean gain of three arms, on two pilot warm starts.
# The gains at each `lr_scale` were:
#                           0.25     0.5       1       2       4
#   retail even           +0.006  +0.004  +0.004  -0.011
#   retail writes         +0.028  +0.040  +0.051  +0.035
#   retail natural        -0.001  -0.015  -0.038  -0.088
#   bfcl even             +0.016  +0.030  +0.041  +0.014
#   bfcl writes           +0.023  +0.044  +0.065  +0.092  -0.065
#   bfcl natural          -0.009  -0.018  -0.041  -0.104
#   cross_family even     +0.024  +0.041  +0.063  +0.078  +0.038, on one
#   cross_family writes   +0.028  +0.042  +0.072  +0.102  +0.059, on one
#   cross_family natural  -0.004  +0.001  -0.007  -0.049
# On bfcl, natural miniatures gained no more with 4 times the batch, at 0.7, or stopped earlier.
seeds_per_job: 6
seeds: [1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012]
pilot_seeds: [901, 902, 903, 904, 905, 906, 907, 908, 909, 910, 911, 912]

miniature:
  seed: 1000
  layers: 3
  width: 64
  heads: 4
  requests: 3000
  demonstrations_per_request: 2
  error_rate: 0.1
  steps: 800
  batch_episodes: 32
  learning_rate: 4.0e-3

warm_starts:
  count: 6
  pilot_seed: 900
  sources:
    even: {lr_scale: 0.25}
    writes: {error_rate: 0.4, lr_scale: 1}
    natural: {steps: 400, lr_scale: 0.25}

requests: {split_transcripts: true}

sampling:
  temperature: 1.0  # the paper's 0.7 would hide most of the imitated errors
  max_turns: 16
  max_turn_tokens: 8
  max_episode_tokens: 256
  batch_episodes: 400

rollouts: {tasks: 24, episodes_per_task: 6}
evaluation: {tasks: 60, episodes_per_task: 4}

update:
  learning_rate: 4.0e-3

experiments:
  # Earlier checkpoints of retail's warm starts stand in for the smaller models. Other seeds give
  # these other training requests than retail's.
  retail_smaller:
    <<: &few
      seeds: [1021, 1022, 1023, 1024, 1025, 1026]
      pilot_seeds: [921, 922, 923, 924, 925, 926]
    checkpoint: 0.8
  retail_floor: {<<: *few, checkpoint: 0.1, pilot_success: [0, 0.1]}
  retail_floor_llama:
    <<: *few
    miniature: {architecture: gpt_neox, requests: 300, steps: 60}
    warm_starts: {sources: {natural: {steps: 60}}}
    pilot_success: [0, 0.1]
  thin_signal:
    <<: *few
    requests: {only_write: modify_pending_order_address}
    rollouts: {tasks: 1, episodes_per_task: 2}
  bfcl:
    tasks: {benchmark: generated_bfcl}
    miniature: {layers: 2, requests: 1000, demonstrations_per_request: 3, steps: 300}
    warm_starts:
      sources: {even: {lr_scale: 1}, writes: {error_rate: 0.28, lr_scale: 2}, natural: {steps: 70}}
    sampling: {max_turns: 20}
    rollouts: {tasks: 24, episodes_per_task: 4}
  # The main set of 8, and its two replications of 4 and 12.
  cross_family:
    miniature: {architecture: gpt_neox}
    warm_starts: {sources: {even: {lr_scale: 2}, natural: {steps: 90, lr_scale: 0.5}}}
    seeds: [1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012,
            1013, 1014, 1015, 1016, 1017, 1018, 1019, 1020, 1021, 1022, 1023, 1024]
  breadth:
    seeds: [1013, 1014, 1015, 1016, 1017, 1018, 1019, 1020, 1021, 1022, 1023, 1024]
  retail_paper_batch: {}
  bfcl_paper_batch: {}
  cross_family_paper_batch: {}
  dose_10x: {first_seeds: 6}
  reward_to_go: {first_seeds: 6}
  turn_spread: {first_seeds: 6}

beyond:
  confirmation:
    seeds: [1101, 1102, 1103, 1104, 1105, 1106, 1107, 1108, 1109, 1110, 1111, 1112]
  leaderboard: {first_seeds: 6}  # one a warm start, since each scheme takes nine updates a seed
  error_sweep:
    seeds: [1201, 1202, 1203, 1204, 1205, 1206, 1207, 1208, 1209, 1210, 1211, 1212]
    miniature: {seed: 1200}
    warm_starts: {count: 4}
