# The whole study on two cores, with miniature policies.
# Tuned on the pilot's seeds, models and tasks alone, toward properties that favour no arm. The
# learning rate is the one with the best mean gain over the compared arms, which was, on 3 to 6 models:
#                            2.5e-4    1e-3    2e-3    4e-3    8e-3  1.6e-2
#   retail, in support                       +0.053  +0.082  +0.136  +0.069
#   retail_smaller, 48 tasks                         +0.080  +0.088
#   retail_floor                                     +0.027  -0.010
#   thin_signal                              +0.009          +0.022
#   bfcl, in success                                 +0.100  +0.107
#   bfcl, 48 tasks                           +0.062  +0.067  +0.063
#   cross_family                             +0.052  +0.085  +0.115  -0.023
#   unplanted                +0.002  -0.001          -0.019
# retail_smaller and bfcl have 96 tasks, since with 48 their contrasts vary too much between models.
# To try another rate:
#   snakemake --cores all results/pilot.csv --config only=half 'experiments={half: {extends: bfcl, lr_scale: 0.5}}'
seeds: [2000, 2001, 2002, 2003, 2004, 2005, 2006, 2007]
pilot_seeds: [912, 913, 914, 915, 916]

miniature:
  seed: 2000
  layers: 2
  width: 64
  heads: 4
  requests: 2500
  demonstrations_per_request: 2
  error_rate: 0.1
  errors_at: mix
  habits: 2
  steps: 500
  batch_episodes: 32
  learning_rate: 1.0e-2

warm_starts: {count: 8, pilot_seed: 900}

requests: {split_transcripts: true}

sampling:
  temperature: 1.0  # the paper's 0.7 would hide many of the imitated mistakes
  max_turns: 16
  max_turn_tokens: 8
  max_episode_tokens: 256
  batch_episodes: 400

rollouts: {tasks: 48, episodes_per_task: 6}
evaluation: {tasks: 100, episodes_per_task: 4}

update:
  learning_rate: 8.0e-3

experiments:
  # Earlier checkpoints of retail's models stand in for the smaller ones. Other seeds give these
  # other training requests than retail's.
  retail_smaller:
    <<: &weaker
      seeds: [2024, 2025, 2026, 2027, 2028, 2029, 2030, 2031]
      pilot_seeds: [920, 921, 922, 923, 924]
    checkpoint: 0.6
    rollouts: {tasks: 96}
    pilot_success: [0.25, 0.6]
  retail_floor: {<<: *weaker, checkpoint: 0.1, lr_scale: 0.5, pilot_success: [0, 0.1]}
  retail_floor_llama:
    <<: *weaker
    pilot_seeds: [920, 921]
    miniature: {architecture: gpt_neox, requests: 200, steps: 40}
    rollouts: {tasks: 24}
    evaluation: {tasks: 50}
    pilot_success: [0, 0.1]
  thin_signal:
    <<: *weaker
    requests: {only_write: modify_pending_order_address}
    rollouts: {tasks: 1, episodes_per_task: 2}
  bfcl:
    seeds: [2004, 2005, 2006, 2007, 2008, 2009, 2010, 2011, 2012, 2013, 2014, 2015]
    pilot_seeds: [912, 913, 914, 915, 916, 917]
    warm_starts: {count: 12}
    tasks: {benchmark: generated_bfcl}
    miniature: {requests: 1000, error_rate: 0.12, steps: 200}
    sampling: {max_turns: 20}
    rollouts: {tasks: 96, episodes_per_task: 4}
  cross_family:
    miniature: {architecture: gpt_neox}
    rollouts: {tasks: 48}
  unplanted:
    first_seeds: 8
    rollouts: {tasks: 48}
    update: {learning_rate: 2.5e-4}
    miniature: {error_rate: 0, errors_at: every_call, habits: 0, steps: 50}
  retail_paper_batch: {}
  bfcl_paper_batch: {rollouts: {tasks: 8}}
  cross_family_paper_batch: {rollouts: {tasks: 8}}
  dose_10x: {first_seeds: 8}
  reward_to_go: {first_seeds: 8}

beyond:
  confirmation:
    seeds: [2112, 2113, 2114, 2115, 2116, 2117, 2118, 2119, 2120, 2121, 2122, 2123]
  leaderboard: {first_seeds: 6}  # each scheme takes nine updates a seed
  fidelity: {first_seeds: 4}
  curves:
    seeds: [2304, 2305, 2306, 2307, 2308, 2309, 2310, 2311]  # new ones, on Table 2's first 8 models
    pilot_seeds: [936, 937]
    batch: {tasks: 8, episodes_per_task: 4}
    # Each arm has the rate with its best final success, on the pilot's two models:
    #                      4e-4   1e-3  2.5e-3
    #   uniform           0.688  0.765  0.758
    #   visible           0.538  0.543  0.554
    #   visible_shuffled  0.619  0.641  0.576
    #   per_turn          0.569  0.444  0.125
    #   per_user_turn     0.733  0.781  0.740
    #   gigpo             0.725  0.728  0.571
    #   light_failures    0.756  0.826  0.830
    learning_rate: 1.0e-3
    learning_rates: {visible: 2.5e-3, per_turn: 4.0e-4, light_failures: 2.5e-3}
  oracle_sweep: {first_seeds: 6}
  error_sweep:
    seeds: [2202, 2203, 2204, 2205, 2206, 2207]
    miniature: {seed: 2200}
    warm_starts: {count: 6}
