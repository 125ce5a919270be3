# Each arm is a reward and a credit scheme: a built-in's name, or the path of your own Python file.
# `shuffle_of` permutes another arm's credit within each episode. README.md describes every key.
binary: {reward: success, scheme: uniform}
uniform: {reward: support, scheme: uniform}
ternary: {reward: ternary, scheme: uniform}
per_turn: {reward: support, scheme: per_turn}
shuffled: {shuffle_of: per_turn}
all_turns: {reward: support, scheme: all_turns}

# Other experiments name these. `optional` keeps an arm out of `arms: all`.
visible: {reward: support, scheme: visible, optional: true}
visible_shuffled: {shuffle_of: visible, optional: true}
visible_2x: {reward: support, scheme: visible, lr_scale: 2, optional: true}
spike: {reward: support, scheme: spike, optional: true}
all_calls: {reward: support, scheme: all_calls, optional: true}
reward_to_go: {reward: support, scheme: reward_to_go, optional: true}
writes: {reward: support, scheme: writes, optional: true}
gold_reads: {reward: support, scheme: gold_reads, optional: true}
writes_gold_reads: {reward: support, scheme: writes_gold_reads, optional: true}
writes_random_reads: {reward: support, scheme: writes_random_reads, optional: true}

# The field's schemes, for the leaderboard.
gigpo: {reward: support, scheme: gigpo, optional: true}
mt_grpo: {reward: support, scheme: mt_grpo, optional: true}
proxmo: {reward: support, scheme: proxmo, optional: true}
rudder: {reward: support, scheme: rudder, optional: true}
gae: {reward: support, scheme: gae, optional: true}
# The same, handed the terminal reward alone.
gigpo_terminal: {reward: support, scheme: gigpo, track: terminal, optional: true}
proxmo_terminal: {reward: support, scheme: proxmo, track: terminal, optional: true}
rudder_terminal: {reward: support, scheme: rudder, track: terminal, optional: true}
gae_terminal: {reward: support, scheme: gae, track: terminal, optional: true}
# Baselines.
per_user_turn: {reward: support, scheme: per_user_turn, optional: true}
light_failures: {reward: support, scheme: light_failures, optional: true}
rloo: {reward: support, scheme: rloo, optional: true}
dr_grpo: {reward: support, scheme: dr_grpo, aggregation: token, optional: true}
