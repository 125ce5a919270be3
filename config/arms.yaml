# name: {reward, scheme, lr_scale, no_progress}, or name: {shuffle_of: ARM}.
# A reward or scheme is a module in src/turncredit/credit/rewards or .../schemes.
binary: {reward: success, scheme: uniform}
uniform: {reward: support, scheme: uniform}
ternary: {reward: ternary, scheme: uniform}
per_turn: {reward: support, scheme: per_turn}
shuffled: {shuffle_of: per_turn}
all_turns: {reward: support, scheme: all_turns}
