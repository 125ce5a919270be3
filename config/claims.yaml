# The rows of Table 2: what is compared, on which metric, and what the paper predicts.
# Values under `paper` are from Zhou, Jiang, Wu and Zhou, "Coverage, Not Targeting",
# arXiv 2609.02417v1 (CC BY 4.0).
# `turncredit freeze` registers this plan. A row that differs from the registered one is exploratory.
#
# `rows` are the paper's, and make results/table2.csv. results/table2_details.csv adds `further_rows`,
# which are ours. Each name under `tables` is results/<name>.csv. README.md describes every key.

# What the paper ran. A row whose experiment the scale lacks is `not run`.
paper_settings:
  retail: retail Qwen3-14B
  retail_smaller: retail Qwen3-8B
  retail_floor: retail Qwen3-4B and Llama-3.1-8B
  retail_floor_llama: retail Llama-3.1-8B
  thin_signal: telecom Qwen3-14B
  bfcl: BFCL V3 Qwen3-8B
  cross_family: BFCL V3 ToolACE-2-8B
  breadth: BFCL V3 ToolACE-2-8B
  reward_to_go: BFCL V3 Qwen3-8B
  breadth_last: BFCL V3 ToolACE-2-8B
  retail_paper_batch: retail Qwen3-14B
  bfcl_paper_batch: BFCL V3 Qwen3-8B
  cross_family_paper_batch: BFCL V3 ToolACE-2-8B
  reads_writes: retail Qwen3-8B
  dose_10x: retail Qwen3-14B
  dose_40x: retail Qwen3-14B
  dose_40x_one_epoch: retail Qwen3-14B

# Two arms count as alike within these margins, by scale, experiment and metric. For a stand-in a
# margin is a quarter of the arms' mean gain over the base in the pilot, and `pilot` has `turncredit
# freeze` take it from there. An experiment that has none takes that of the one it extends, and a
# null setting that of the one it is weakened from.
margins:
  laptop: pilot
  second_set:  # those that laptop registered
    retail: {support: 0.0346, success: 0.0254}
    retail_smaller: {support: 0.0258, success: 0.0184}
    bfcl: {support: 0.0237, success: 0.0298}
    cross_family: {support: 0.0253, success: 0.0326}
    breadth: {support: 0.0211, success: 0.0270}
  small:  # half of its pilot's gain, as registered, and not a quarter
    bfcl: {support: 0.0135, success: 0.0125}
  paper:
    retail: &margin {support: 0.03, success: 0.03}
    bfcl: *margin
  gpu24:  # the paper's own, since a pilot would need the GPU first
    bfcl: *margin

# Why a scale leaves an experiment out. The note of each such row says so.
not_run:
  laptop:
    writes_turn_spread: &swept the error sweep tests errors at the writes, on BFCL
    writes_turn_last: *swept
    writes_turn_drop: *swept
    writes_token_spread: *swept
    writes_token_last: *swept
    writes_token_drop: *swept
  small:
    retail: &too_long an episode of the real retail tasks has 9,400 tokens, too many for a CPU
    retail_floor: *too_long
    retail_floor_llama: *too_long
    thin_signal: telecom's episodes are longer than retail's, and too long for a CPU
    retail_smaller: &one_model this scale has one model
    cross_family: *one_model
    breadth: its three further arms would add half again to the time
    reward_to_go: the gain of one update is too small to rank a further arm
  gpu24:
    retail: &no_user the simulated user's 14B model does not fit a 24 GB card
    retail_smaller: *no_user
    retail_floor: *no_user
    retail_floor_llama: *no_user
    thin_signal: *no_user
    cross_family: *one_model
    breadth: *one_model

rows:
  dense_vs_binary:
    claim: 1
    experiment: retail
    arm: uniform
    against: binary
    metric: support
    predicts: positive
    paper: {value: 0.079, low: 0.009, high: 0.149}
  dense_vs_binary_smaller:
    claim: 1
    experiment: retail_smaller
    arm: uniform
    against: binary
    metric: support
    predicts: positive
    paper: {value: 0.048}
  per_turn_vs_uniform:
    claim: 2
    experiment: retail
    arm: per_turn
    against: uniform
    metric: support
    predicts: negative
    paper: {value: -0.053}
  per_turn_vs_uniform_smaller:
    claim: 2
    experiment: retail_smaller
    arm: per_turn
    against: uniform
    metric: support
    predicts: negative
    paper: {value: -0.050}
  shuffled_vs_per_turn:
    claim: 3
    experiment: retail
    arm: shuffled
    against: per_turn
    metric: support
    predicts: no_difference
    paper: {value: 0.014, low: -0.07, high: 0.10}
  shuffled_vs_per_turn_bfcl:
    claim: 3
    experiment: bfcl
    arm: visible_shuffled
    against: visible
    metric: success
    predicts: no_difference
    paper: {value: 0.002}
  k_median:
    claim: 4
    experiment: retail
    benchmark: retail
    quantity: k_median
    paper: {value: 1, low: 1, high: 1}
  k1_share:
    claim: 4
    experiment: retail
    benchmark: retail
    quantity: k1_share
    paper: {value: 0.98, low: 0.95, high: 1}  # the paper gives no range; this one is ours
  chain_length:
    claim: 4
    experiment: retail
    benchmark: retail
    quantity: calls
    paper: {value: 8, low: 5, high: 8}
  vd_retail:
    claim: 4
    experiment: retail
    benchmark: retail
    quantity: vd
    paper: {value: 0.15, low: 0.12, high: 0.2}
  floor_null:  # the paper says only "null"; the contrast and metric are ours
    claim: 5
    experiment: retail_floor
    weakened_from: retail
    arm: per_turn
    against: uniform
    metric: support
    predicts: no_difference
  thin_signal_null:  # the paper says only "null"; the contrast and metric are ours
    claim: 5
    experiment: thin_signal
    weakened_from: retail
    arm: per_turn
    against: uniform
    metric: support
    predicts: no_difference
  vd_bfcl:
    claim: 6
    experiment: bfcl
    benchmark: bfcl
    quantity: vd
    paper: {value: 0.4, low: 0.33, high: 0.4}
  bfcl_per_turn:
    claim: 6
    experiment: bfcl
    arm: visible
    against: uniform
    metric: success
    predicts: negative
    paper: {value: -0.036}
  bfcl_shuffled:
    claim: 6
    experiment: bfcl
    arm: visible_shuffled
    against: uniform
    metric: success
    predicts: negative
    paper: {value: -0.034}
  cross_family:
    claim: 7
    experiment: cross_family
    arm: visible
    against: uniform
    metric: success
    predicts: negative
    paper: {value: -0.048, low: -0.063, high: -0.033}
  breadth_spike:
    claim: 8
    experiment: breadth
    arm: spike
    against: all_turns
    metric: success
    predicts: negative
    paper: {value: -0.048}
  breadth_visible:
    claim: 8
    experiment: breadth
    arm: visible
    against: all_turns
    metric: success
    predicts: negative
    paper: {value: -0.017}
  breadth_all_calls:
    claim: 8
    experiment: breadth
    arm: all_calls
    against: all_turns
    metric: success
    predicts: no_difference
    paper: {value: 0.010, low: -0.007, high: 0.027}
  breadth_step_visible:
    claim: 8
    experiment: breadth
    arm: visible
    against: spike
    metric: success
    predicts: positive
    paper: {value: 0.031}
  breadth_step_all_calls:
    claim: 8
    experiment: breadth
    arm: all_calls
    against: visible
    metric: success
    predicts: positive
    paper: {value: 0.027}

# Beyond the paper's Table 2. These rows are a family of their own for Holm's adjustment.
further_rows:
  # Official success, the co-primary metric.
  dense_vs_binary_success:
    claim: 1
    experiment: retail
    arm: uniform
    against: binary
    metric: success
    predicts: positive
    paper: {value: 0.052}
  per_turn_vs_uniform_success:
    claim: 2
    experiment: retail
    arm: per_turn
    against: uniform
    metric: success
    predicts: negative
    paper: {value: -0.063}
  shuffled_vs_per_turn_success:
    claim: 3
    experiment: retail
    arm: shuffled
    against: per_turn
    metric: success
    predicts: no_difference
  # The paper's number of seeds.
  dense_vs_binary_first5:
    claim: 1
    experiment: retail
    arm: uniform
    against: binary
    metric: support
    predicts: positive
    first_seeds: 5
    paper: {value: 0.079, low: 0.009, high: 0.149}
  per_turn_vs_uniform_first5:
    claim: 2
    experiment: retail
    arm: per_turn
    against: uniform
    metric: support
    predicts: negative
    first_seeds: 5
    paper: {value: -0.053}
  shuffled_vs_per_turn_first5:
    claim: 3
    experiment: retail
    arm: shuffled
    against: per_turn
    metric: support
    predicts: no_difference
    first_seeds: 5
    paper: {value: 0.014, low: -0.07, high: 0.10}
  # The paper's Table 1.
  uniform_vs_base:
    claim: 1
    experiment: retail
    arm: uniform
    against: base
    metric: support
    predicts: positive
    paper: {value: 0.041}
  binary_vs_base:
    claim: 1
    experiment: retail
    arm: binary
    against: base
    metric: support
    predicts: negative
    paper: {value: -0.038}
  ternary_vs_binary:
    claim: 1
    experiment: retail
    arm: ternary
    against: binary
    metric: support
    predicts: positive
    paper: {value: 0.076}
  shuffled_vs_uniform:
    claim: 3
    experiment: retail
    arm: shuffled
    against: uniform
    metric: support
    predicts: negative
    paper: {value: -0.052}
  # per_turn - uniform, split into coverage at an equal budget and uniform's weight on long
  # episodes. The paper measures this split on BFCL only; the directions are those it finds there.
  per_turn_vs_all_turns:
    claim: 2
    experiment: retail
    arm: per_turn
    against: all_turns
    metric: support
    predicts: negative
  uniform_vs_all_turns:
    claim: 2
    experiment: retail
    arm: uniform
    against: all_turns
    metric: support
    predicts: positive
  # Is there a gain for the arms to share out? On retail, that is uniform_vs_base.
  bfcl_gain: &gain {claim: 6, experiment: bfcl, arm: uniform, against: base, metric: success, predicts: positive}
  cross_family_gain: {<<: *gain, claim: 7, experiment: cross_family}
  # The second of the paper's two models below the capability floor.
  floor_null_llama:
    claim: 5
    experiment: retail_floor_llama
    weakened_from: retail
    arm: per_turn
    against: uniform
    metric: support
    predicts: no_difference
  # Claim 4 on the policy's own episodes.
  k_median_rollouts:
    claim: 4
    experiment: retail
    quantity: k_median
    source: rollouts
    paper: {value: 1, low: 1, high: 1}
  k1_share_rollouts:
    claim: 4
    experiment: retail
    quantity: k1_share
    source: rollouts
    paper: {value: 0.98, low: 0.95, high: 1}
  chain_length_rollouts:
    claim: 4
    experiment: retail
    quantity: calls
    source: rollouts
    paper: {value: 8, low: 5, high: 8}
  vd_retail_rollouts:
    claim: 4
    experiment: retail
    quantity: vd
    source: rollouts
    paper: {value: 0.15, low: 0.12, high: 0.2}
  # The pretrained model on BFCL. First, Table 2's three contrasts in S.
  bfcl_per_turn_support: &small
    {claim: 6, scales: [small], experiment: bfcl, arm: visible, against: uniform, metric: support, predicts: negative}
  bfcl_shuffled_support: {<<: *small, arm: visible_shuffled}
  shuffled_vs_per_turn_bfcl_support:
    {<<: *small, claim: 3, arm: visible_shuffled, against: visible, predicts: no_difference}
  # visible - uniform, split into concentration at an equal budget and the weight on long episodes.
  bfcl_concentration: {<<: *small, against: all_turns, metric: success}
  bfcl_concentration_support: {<<: *small, against: all_turns}
  bfcl_length_weighting: {<<: *small, arm: uniform, against: all_turns, metric: success, predicts: positive}
  bfcl_length_weighting_support: {<<: *small, arm: uniform, against: all_turns, predicts: positive}
  # Its gain in S, and on fresh episodes of the update's own tasks.
  bfcl_gain_support: {<<: *gain, scales: [small], metric: support}
  bfcl_own_tasks_gain: {<<: *gain, scales: [small], experiment: bfcl_own_tasks}
  bfcl_own_tasks_gain_support: {<<: *gain, scales: [small], experiment: bfcl_own_tasks, metric: support}
  vd_bfcl_rollouts:
    {claim: 6, scales: [small], experiment: bfcl, quantity: vd, source: rollouts, paper: {value: 0.4, low: 0.33, high: 0.4}}
  # k, C and V_d on the benchmarks' gold action lists.
  k_median_references:
    {claim: 4, experiment: retail, benchmark: retail, quantity: k_median, source: benchmark, paper: {value: 1, low: 1, high: 1}}
  k1_share_references:
    {claim: 4, experiment: retail, benchmark: retail, quantity: k1_share, source: benchmark, paper: {value: 0.98, low: 0.95, high: 1}}
  chain_length_references:
    {claim: 4, experiment: retail, benchmark: retail, quantity: calls, source: benchmark, paper: {value: 8, low: 5, high: 8}}
  vd_retail_references:
    {claim: 4, experiment: retail, benchmark: retail, quantity: vd, source: benchmark, paper: {value: 0.15, low: 0.12, high: 0.2}}
  vd_bfcl_references:
    {claim: 6, experiment: bfcl, benchmark: bfcl, quantity: vd, source: benchmark, paper: {value: 0.4, low: 0.33, high: 0.4}}

# Further tables of contrasts, in the columns of table2_details.csv. Each is a family of its own for Holm's adjustment.
tables:
  table4:
    dose_1x: &dose
      {claim: 2, experiment: retail, arm: per_turn, against: uniform, metric: support, predicts: negative, paper: {value: -0.053}}
    dose_40x_one_epoch: {<<: *dose, experiment: dose_40x_one_epoch, paper: {value: -0.20, low: -0.33, high: -0.02}}
    # The paper's two-epoch updates diverge at these rates.
    dose_10x: {<<: *dose, experiment: dose_10x, paper: {}}
    dose_40x: {<<: *dose, experiment: dose_40x, paper: {}}
  table8:
    spike_vs_uniform: &ladder
      {claim: 8, experiment: breadth, arm: spike, against: uniform, metric: success, predicts: negative, paper: {value: -0.081}}
    visible_vs_uniform: {<<: *ladder, arm: visible, paper: {value: -0.050}}
    visible_shuffled_vs_uniform: {<<: *ladder, arm: visible_shuffled, paper: {value: -0.036}}
    all_calls_vs_uniform: {<<: *ladder, arm: all_calls, paper: {value: -0.023}}
    all_turns_vs_uniform: {<<: *ladder, arm: all_turns, paper: {value: -0.033}}
    visible_2x_vs_uniform: {<<: *ladder, arm: visible_2x, paper: {value: -0.024}}
    spike_vs_all_turns: &budget {<<: *ladder, against: all_turns, paper: {value: -0.048}}
    visible_vs_all_turns: {<<: *budget, arm: visible, paper: {value: -0.017}}
    visible_shuffled_vs_all_turns: {<<: *budget, arm: visible_shuffled, paper: {value: -0.003}}
    all_calls_vs_all_turns:
      {<<: *budget, arm: all_calls, predicts: no_difference, paper: {value: 0.010, low: -0.007, high: 0.027}}
    visible_2x_vs_all_turns: {<<: *budget, arm: visible_2x, predicts: no_difference, paper: {value: 0.009}}
    length_weighting: {<<: *budget, arm: uniform, predicts: positive, paper: {value: 0.033}}
    # The ladder again, with an episode that has no turn to credit given to its last turn.
    spike_vs_all_turns_last: &last {<<: *budget, experiment: breadth_last}
    visible_vs_all_turns_last: {<<: *last, arm: visible, paper: {value: -0.017}}
    all_calls_vs_all_turns_last:
      {<<: *last, arm: all_calls, predicts: no_difference, paper: {value: 0.010, low: -0.007, high: 0.027}}
    visible_vs_spike_last: {<<: *last, arm: visible, against: spike, predicts: positive, paper: {value: 0.031}}
    all_calls_vs_visible_last: {<<: *last, arm: all_calls, against: visible, predicts: positive, paper: {value: 0.027}}
  paper_batch:
    dense_vs_binary_paper_batch: &batch
      {claim: 1, experiment: retail_paper_batch, arm: uniform, against: binary, metric: support, predicts: positive, paper: {value: 0.079}}
    per_turn_vs_uniform_paper_batch:
      {<<: *batch, claim: 2, arm: per_turn, against: uniform, predicts: negative, paper: {value: -0.053}}
    shuffled_vs_per_turn_paper_batch:
      {<<: *batch, claim: 3, arm: shuffled, against: per_turn, predicts: no_difference, paper: {value: 0.014}}
    bfcl_per_turn_paper_batch: &bfcl_batch
      {claim: 6, experiment: bfcl_paper_batch, arm: visible, against: uniform, metric: success, predicts: negative, paper: {value: -0.036}}
    bfcl_shuffled_paper_batch: {<<: *bfcl_batch, arm: visible_shuffled, paper: {value: -0.034}}
    shuffled_vs_per_turn_bfcl_paper_batch:
      {<<: *bfcl_batch, claim: 3, arm: visible_shuffled, against: visible, predicts: no_difference, paper: {value: 0.002}}
    cross_family_paper_batch: {<<: *bfcl_batch, claim: 7, experiment: cross_family_paper_batch, paper: {value: -0.048}}
  replications:
    main_set: &family
      {claim: 7, experiment: cross_family, arm: visible, against: uniform, metric: success, predicts: negative,
       first_seeds: 8, paper: {value: -0.034, low: -0.071, high: 0.003}}
    first_replication: {<<: *family, after_seeds: 8, first_seeds: 4, paper: {value: -0.044}}
    second_replication: {<<: *family, after_seeds: 12, first_seeds: null, paper: {value: -0.054, low: -0.073, high: -0.034}}
    pool: {<<: *family, first_seeds: null, paper: {value: -0.048, low: -0.063, high: -0.033}}
  unplanted:
    unplanted_gain: {<<: *gain, experiment: unplanted}
    unplanted_per_turn: {<<: *gain, experiment: unplanted, arm: visible, against: uniform, predicts: negative}
  reward_to_go:
    reward_to_go_vs_all_turns: &to_go
      {claim: 8, experiment: reward_to_go, arm: reward_to_go, against: all_turns, metric: success,
       predicts: no_difference, paper: {value: 0.025, low: -0.019, high: 0.069}}
    reward_to_go_vs_visible:
      {<<: *to_go, against: visible, predicts: positive, paper: {value: 0.045, low: 0.003, high: 0.087}}
  # The paper says only that none robustly beats uniform. The predictions are ours.
  reads_writes:
    writes_vs_uniform: &reads
      {claim: 3, experiment: reads_writes, arm: writes, against: uniform, metric: support, predicts: negative}
    gold_reads_vs_uniform: {<<: *reads, arm: gold_reads}
    writes_gold_reads_vs_uniform: {<<: *reads, arm: writes_gold_reads}
    writes_random_reads_vs_uniform: {<<: *reads, arm: writes_random_reads}
    gold_vs_random_reads: {<<: *reads, arm: writes_gold_reads, against: writes_random_reads, predicts: no_difference}
  open_choices:
    # The no-progress rule does not touch these two arms.
    dense:
      experiment: [turn_spread, token_spread, writes_turn_spread, writes_token_spread]
      <<: {claim: 1, arm: uniform, against: binary, metric: support, predicts: positive, paper: {value: 0.079}}
    concentration: &choices
      experiment: [turn_spread, turn_last, turn_drop, token_spread, token_last, token_drop,
                   writes_turn_spread, writes_turn_last, writes_turn_drop,
                   writes_token_spread, writes_token_last, writes_token_drop]
      <<: {claim: 2, arm: per_turn, against: uniform, metric: support, predicts: negative, paper: {value: -0.053}}
    targeting: {<<: *choices, claim: 3, arm: shuffled, against: per_turn, predicts: no_difference, paper: {value: 0.014}}
    concentration_bfloat16: {<<: *choices, experiment: in_bfloat16, scales: [paper]}

# The synthetic crossover, by condition. A range is the one that the paper's own variations span.
crossovers:
  chain: {value: 0.81, low: 0.75, high: 0.91}
  independent: {value: 0.95}
  causal_4: &lengths {low: 0.75, high: 0.91}
  causal_6: *lengths
  causal_10: *lengths
  width_8: &sizes {low: 0.79, high: 0.88}
  width_32: *sizes
  actions_5: *sizes
  actions_20: *sizes
