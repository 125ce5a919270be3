# A scale for a benchmark of your own. Copy it to config/scales/, and environments/ to the root.
models:
  agent:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
model: agent
tasks: {benchmark: environments/interview.py}  # or environments/stockroom.py, which has tools

arms: [uniform, all_turns]
seeds: [1, 2, 3, 4, 5, 6]
pilot_seeds: [101, 102]
sampling:
  {temperature: 1.0, max_turns: 6, max_turn_tokens: 1, max_episode_tokens: 512, batch_episodes: 64}
rollouts: {tasks: 8, episodes_per_task: 8}
evaluation: {tasks: 8, episodes_per_task: 8}
update: {learning_rate: 5.0e-4}

experiments:
  interview: {}  # it has the keys above
  retail: {skip: true}

beyond:
  trial: {extends: interview}
  confirmation: {extends: interview, seeds: [7, 8, 9, 10, 11, 12]}
  fidelity: {extends: interview, arms: [uniform, all_turns], scoring_tasks: 64, true_tasks: 128}
