# A first look, and the tests. The policy is barely trained, and the numbers mean nothing.
seeds: [1, 2, 3]
pilot_seeds: [101, 102]
public_logs: {download: false}

miniature:
  seed: 0
  layers: 2
  width: 64
  heads: 2
  requests: 600
  demonstrations_per_request: 3
  error_rate: 0.05
  errors_at: mix
  steps: 300
  batch_episodes: 16
  learning_rate: 1.0e-2

sampling:
  temperature: 1.0
  max_turns: 16
  max_turn_tokens: 8
  max_episode_tokens: 256
  batch_episodes: 400

rollouts: {tasks: 8, episodes_per_task: 6}
evaluation: {tasks: 10, episodes_per_task: 4}

update:
  learning_rate: 3.0e-4

experiments:
  retail_smaller: {seeds: [1, 2], checkpoint: 0.8}
  retail_floor: {seeds: [1, 2], checkpoint: 0.2, pilot_success: [0, 0.1]}
  retail_floor_llama:
    seeds: [1, 2]
    miniature: {architecture: gpt_neox, requests: 100, steps: 40}
    pilot_success: [0, 0.1]
  thin_signal: {seeds: [1, 2], requests: {only_write: modify_pending_order_address}}
  bfcl:
    seeds: [1, 2]
    tasks: {benchmark: generated_bfcl}
    miniature: {requests: 400, demonstrations_per_request: 2, steps: 100}
    sampling: {max_turns: 20}
    rollouts: {episodes_per_task: 4}
  cross_family: {miniature: {architecture: gpt_neox}}
  reward_to_go: {first_seeds: 2}
  turn_spread: {first_seeds: 2}
  writes_turn_spread: {miniature: {errors_at: writes, error_rate: 0.2}}

beyond:
  confirmation: {seeds: [3, 4]}
  fidelity: {scoring_tasks: 32, true_tasks: 32}
  curves: {updates: 2, evaluate_every: 1, arms: [uniform, visible, visible_shuffled]}
  error_sweep: {shares: [0, 0.5, 1]}
  oracle_sweep: {shares: [0, 0.5, 1], exposures: [random]}

synthetic:
  steps: 20
  chain_length: {seeds: 4}
  exposure: {seeds: 4}
