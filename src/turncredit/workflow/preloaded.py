"""Importing this module prepares the process that jobs are forked from."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module

from turncredit.store.keys import code_digests
from turncredit.workflow.worker import PRELOAD

# Transformers would import these in every job, as it loads its first model.
_MODELS = [f"transformers.models.{name}.modeling_{name}" for name in ("llama", "gpt_neox")]
# And τ²-bench would import these, in every job that plays or grades an episode.
_OF_BENCHMARKS = ["deepdiff", "docstring_parser", "dotenv", "toml"]

# Collecting garbage among torch's long-lived objects is a third of the time that it takes to load.
gc.disable()
for module in os.environ.pop(PRELOAD, "").split():
    with suppress(Exception):  # the job that needs it meets the fault again, and reports it
        import_module(module)
if "transformers" in sys.modules:
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    for module in (*_MODELS, *_OF_BENCHMARKS):
        import_module(module)
    get_checkpoint_conversion_mapping("llama")  # the first call compiles every model's patterns
# Digests are remembered, so jobs check their keys against the code as it was loaded here.
code_digests([module for module in sys.modules if module.startswith("turncredit.")])
gc.freeze()
gc.set_threshold(100_000)  # a batch's episodes are all alive at once, and few form cycles
gc.enable()
