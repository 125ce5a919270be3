"""`make gpu-check`, which tests the trainer and vLLM on a GPU, with random weights.

The trainer's checks import only PyTorch, Transformers and PEFT, so they run on an offline node.
"""
