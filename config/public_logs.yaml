# Other people's logs of real models. For a stand-in, Table 2's k, C and V_d are measured on them.
# `files` maps a URL to its SHA-256. `dropped_task` is a number that the benchmark has since lost.
# public_logs/ has their measures: counts for each episode, and none of its text. After an edit here
# or to a measure, make those again: python -m turncredit.cli.remeasure [FOLDER]
#
# Which logs are here: of the public result files that we collected, every one on retail or on BFCL's
# multi-turn tasks whose licence allows reuse, whole, whatever its model or score. They are a sample
# of convenience. We leave out a log
# - in which the simulated user's <think> text reached the agent, since that tells it the user's
#   script (ck496/tau-bench-agents' ReAct runs of Qwen3-8B);
# - that is not published as one file, since no address and hash would pin it.
#
# Which logs give Table 2's rows: those with `paper_model`, which marks the paper's models and later
# releases of them; for a benchmark with none, all. Each episode counts once. Every log also has rows
# of its own, in the order of this list. We chose this rule after seeing that a pool of all models
# gave BFCL a V_d as low as its lowest log's.

retail:
  qwen3_8b:
    policy: Qwen3-8B
    paper_model: true
    credit: jibf/agent_hard_benchmark
    licence: MIT  # of the folder that holds the log; the repository's root states none
    files:
      https://raw.githubusercontent.com/jibf/agent_hard_benchmark/02c8be7ac823f0a647b4ea411c2d5644d677426e/tau2-bench/data/simulations/2025-08-13T14%3A34%3A14.010946_retail_llm_agent_models--Qwen--Qwen3-8B_user_simulator_gpt-4o-20240806.json:
        718b5b219132340eb3657734d0ed4d82271d850875c9cfe024ce8bab90af50ff
  qwen3_4b_2507:
    policy: Qwen3-4B-Instruct-2507
    paper_model: true
    credit: mert-cemri/CTU-Agent-v0
    licence: MIT  # of the folder that holds the log; the repository's root states none
    dropped_task: 95  # τ-bench has 115 tasks, and τ²-bench 114
    files:
      https://raw.githubusercontent.com/mert-cemri/CTU-Agent-v0/1263cf14720b8c52d4a6eb174d9d10307ebab1f6/testing_new/tau-bench/testing_results/qwen3_4b_instruct_retail/retail_full_results.json:
        3eee9de641e580ffe1808a6965d1afbd50925527127506e18bb8403dc2691fa4
  toolorchestra:
    policy: ToolOrchestra  # the file's own info block says gpt-4.1-mini
    credit: sierra-research/tau2-bench
    licence: MIT
    files:
      https://raw.githubusercontent.com/sierra-research/tau2-bench/4f821c0c132af8548e33a11f656e7c5e186b0b83/web/leaderboard/public/submissions/toolorchestra_nvidia_2025-12-02/trajectories/toolorchestra_retail_gpt-5_1trial.json:
        7d1fad69087aec303ab82601f97d7803dd0b4f97b2fd9756243150008d67c014
  gpt41:
    policy: gpt-4.1
    credit: sierra-research/tau2-bench
    licence: MIT
    files:
      https://raw.githubusercontent.com/sierra-research/tau2-bench/59d0fb96f4292815e1f6463fb2f139ffef47dc7f/src/experiments/model_training/results/gpt-4.1_retail_defautl_gpt-4.1_1trials.json:
        ae6720f50b64e0e28a3fda014fed084066bebf62011fd1d1c0efd2e4d2ab0b76
  gpt5_train:
    policy: gpt-5
    credit: bogoliubon/tau2-bench
    licence: MIT
    files:
      https://raw.githubusercontent.com/bogoliubon/tau2-bench/c811fc8fa339826cf5d8992342558c684361068c/evaluations/retail/llm_rollouts/agent%3Dgpt5/llm_rollout_base-policy_gpt-5_train_1trial.json:
        29f0bf99aa877cc608d5fb80bded4232d3fbfdafca3bb2365f9000a0576559ea
  gpt4o_test:
    policy: gpt-4o
    credit: bogoliubon/tau2-bench
    licence: MIT
    files:
      https://raw.githubusercontent.com/bogoliubon/tau2-bench/c811fc8fa339826cf5d8992342558c684361068c/evaluations/retail/old_prompt/debug_gpt4o_without_escape_test.json:
        76e12cae4f26b72f9ff17b0dc6b1b47bfca5f6fbe197f4425747520085326396
  grok3:
    policy: grok-3
    credit: sierra-research/tau-bench
    licence: MIT
    dropped_task: 95  # τ-bench has 115 tasks, and τ²-bench 114
    files:
      https://raw.githubusercontent.com/sierra-research/tau-bench/33f79e758d5ac350903db78b467ab70527697f5a/tau_bench/tool-calling-grok-3-0.0_range_0--1_user-grok-3-llm_0921131646.json:
        c468c9b959548d966f773585bafb8c5a761705f91bb0e920be1da5fe5bbced9e

bfcl:
  v3_long_context_qwen3_8b:
    policy: Qwen3-8B
    paper_model: true
    credit: jibf/agent_hard_benchmark
    licence: Apache-2.0  # of the folder that holds the log; the repository's root states none
    files:
      https://raw.githubusercontent.com/jibf/agent_hard_benchmark/35851ca24891e0c36b0bfc742d8c097762aee668/gorilla/berkeley-function-call-leaderboard/result/_data_jibf_.cache_huggingface_hub_models--Qwen--Qwen3-8B_snapshots_b968826d9c46dd6066d109eabc6255188de91218_/BFCL_v3_multi_turn_long_context_result.json:
        cd63ef5ef03a5983acbda31d1605c5376711d8a11738757b27eb4351fda487ed
  v3_base_llama31_8b:
    policy: Llama-3.1-8B-Instruct-FC
    paper_model: true
    credit: aaronwu901225main/gorilla
    licence: Apache-2.0
    files:
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_result/meta-llama_Llama-3.1-8B-Instruct-FC/BFCL_v3_multi_turn_base_result.json:
        4b7f379171dba96083b8307a926621c4af03ab68b05690f1372eb5ed8d3e8489
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_score/meta-llama_Llama-3.1-8B-Instruct-FC/BFCL_v3_multi_turn_base_score.json:
        5c3362fa6d8c67e7ca587f4979000ba70fc8b9863e2eff03c1c5731f94489a0a
  v3_base_xlam2_8b:
    policy: Llama-xLAM-2-8b-fc-r
    credit: aaronwu901225main/gorilla
    licence: Apache-2.0
    files:
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_result/Salesforce_Llama-xLAM-2-8b-fc-r/BFCL_v3_multi_turn_base_result.json:
        75156c8f681f51298df2cf73e74cc885800f7c4d7a7a5e75291ae18520f2f741
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_score/Salesforce_Llama-xLAM-2-8b-fc-r/BFCL_v3_multi_turn_base_score.json:
        44020cacf476664ea9d7753429910ac35e500300cdb0ef57a6121992d28f9c9f
  v3_miss_func_xlam2_8b:
    policy: Llama-xLAM-2-8b-fc-r
    credit: aaronwu901225main/gorilla
    licence: Apache-2.0
    files:
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_result/Salesforce_Llama-xLAM-2-8b-fc-r/BFCL_v3_multi_turn_miss_func_result.json:
        5e3fa7848bc1ac2213ae10a9458a6b0fa4a2360a98c6f6a95c07203d322922c0
      https://raw.githubusercontent.com/aaronwu901225main/gorilla/3dc70b7855fe3d2ea8f1792d67ae8ce493d2eebe/berkeley-function-call-leaderboard/BFCL_ENG_Response%26Score/eng_score/Salesforce_Llama-xLAM-2-8b-fc-r/BFCL_v3_multi_turn_miss_func_score.json:
        a19852dde85b6668d9b3fb57d7e132ae28a627008f4608f6429634d8e2303d75
  v4_base_glyphh:
    policy: glyphh-ada-1.1
    credit: ShishirPatil/gorilla
    licence: Apache-2.0
    files:
      https://raw.githubusercontent.com/ShishirPatil/gorilla/55e023f4d26b39cbaf00100fd04e792613ccff3c/berkeley-function-call-leaderboard/result/glyphh-ada-1.1/multi_turn/BFCL_v4_multi_turn_base_result.json:
        503ee18fca67f34a9958fd799a04bb7bf2801b6b97bbc422ea6feffb8debc885
      https://raw.githubusercontent.com/ShishirPatil/gorilla/55e023f4d26b39cbaf00100fd04e792613ccff3c/berkeley-function-call-leaderboard/score/glyphh-ada-1.1/multi_turn/BFCL_v4_multi_turn_base_score.json:
        6b4fdc2f6be5362b7f037001d25b9711ccad09b0d8d26d858b6809bdf63f16ca
