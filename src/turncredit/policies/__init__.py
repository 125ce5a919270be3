"""Sampling episodes from a language model.

`rollout.py` plays an episode against an environment. A dialogue (`chat/`, `miniature.py`)
translates between tokens and tool calls, and an engine (`torch_engine.py`, `vllm_client.py`)
samples the tokens. `interface.py` defines what these three pass to each other.
"""
