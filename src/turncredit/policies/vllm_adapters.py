"""Load LoRA adapters into a vLLM server, and measure how much of an update the server keeps.

vLLM adds LoRA's term to an output that is already rounded, so in float16 a small update snaps back
to the base. Each served adapter therefore gets further, random ranks, the dither, which move every
output by about one rounding step. Rounding then keeps the update on average. The dither is the same
for every adapter, and the base is served with the dither alone.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from turncredit.errors import InputError
from turncredit.policies.vllm_client import VllmClient
from turncredit.seeding import seed_from
from turncredit.settings.vllm import DITHER_RANKS, DITHERED_PRECISION

Factors = Mapping[str, tuple[Tensor, Tensor]]  # by module: LoRA's A, and its B after scaling

_DITHER_SIZE = 1e-3  # relative to an output. At 4e-3 it moves the base as far as an update
_PREFIX = "base_model.model."
_SOME_MODULE = "model.layers.0.self_attn.o_proj"


class ServedAdapters:
    """The adapters of one model that a job has loaded into a vLLM server.

    The files that the server reads are written into `folder`, which must outlast their use.
    """

    def __init__(self, client: VllmClient, model: Path, precision: str, folder: Path) -> None:
        self._client, self._model, self._folder = client, model, folder
        self._precision, self._is_dithered = precision, precision == DITHERED_PRECISION
        self._prompt_logprobs = cache(client.prompt_logprobs)  # the arms share the base's
        self._names: list[str] = []

    def arm(self, adapter: Path) -> str:
        """Load a trained LoRA adapter into the vLLM server, and return the name to request it by.

        In float16 a small update would be rounded away. So fixed random LoRA factors are appended,
        whose slight noise (dither) makes the update survive rounding on average.
        """
        if not self._is_dithered:
            self._names.append(self._client.load_adapter(adapter))
            return self._names[-1]
        trained = _read_factors(adapter)
        dither = _dither(self._model, tuple(trained))
        joined = {}
        for module, (down, up) in trained.items():
            more_down, more_up = dither[module]
            joined[module] = torch.cat([down, more_down]), torch.cat([up, more_up], dim=1)
        return self._load(joined)

    def base(self, any_arm: Path | None) -> str:
        """Load a LoRA adapter that stands for the untrained policy into vLLM, and return its name.

        The base model needs one, since vLLM's CPU backend gives a request without an adapter that
        of another request in its batch. In float16, trained adapters are served with slight fixed
        noise against rounding, so this one is that noise alone, on the modules that the trained
        adapter `any_arm` has. Otherwise it is zero.
        """
        if self._is_dithered and any_arm:
            return self._load(_dither(self._model, tuple(_read_factors(any_arm))))
        return self._cancelling(0, 0)

    def share_kept(
        self, arm: str, base: str, passages: Sequence[Sequence[int]], exact: Sequence[float]
    ) -> float:
        """Measure how much of a LoRA adapter's effect survives vLLM's 16-bit rounding (1 is all).

        The effect is the change in the tokens' log-probabilities in `passages`, from the untrained
        adapter `base` to the trained one `arm` (their names on the server). Returns the
        least-squares slope of the server's effect against `exact`, the effect in float32.
        """
        effect = self._score(arm, passages) - self._score(base, passages)
        expected = torch.tensor(exact, dtype=torch.float64)
        return float(effect @ expected / (expected @ expected))

    def precision(self) -> str:
        """Find out which dtype the vLLM server computes in, since its API does not report it.

        It loads test LoRA adapters whose two large terms almost cancel. The small remainder changes
        the model's output only if the server's dtype is precise enough to hold it.
        """
        passage = [range(1, 17)]
        absent, present = (self._score(self._cancelling(0, n), passage) for n in (0, 4))
        for name, size in (("bfloat16", 2**11), ("float16", 2**15)):
            found = self._score(self._cancelling(size, 4), passage)
            if (found - absent).norm() < (found - present).norm():
                return name
        return "float32"

    def require_precision(self) -> None:
        """Refuse a server that computes in another dtype than the experiment's `precision`."""
        found = self.precision()
        if found != self._precision:
            raise InputError(
                f"{self._client.url}: computes in {found}, but `precision` is {self._precision}. "
                f"Start it with --dtype {self._precision}"
            )

    def unload(self) -> None:
        """Remove from the server every adapter that this object has loaded."""
        for name in self._names:
            self._client.unload_adapter(name)

    def _score(self, name: str, passages: Sequence[Sequence[int]]) -> Tensor:
        logprobs = [p for passage in passages for p in self._prompt_logprobs(name, tuple(passage))]
        return torch.tensor(logprobs, dtype=torch.float64)

    def _cancelling(self, size: int, excess: int) -> str:
        """Load a LoRA adapter that tests the vLLM server's precision, and return its name.

        The adapter is (`size` + `excess`) · M − `size` · M, for a fixed rank-1 matrix M. So it acts
        as `excess` · M, or not at all if the server's dtype rounds `excess` away.
        """
        config = json.loads((self._model / "config.json").read_bytes())
        width, heads = config["hidden_size"], config["num_attention_heads"]
        inputs = heads * (config.get("head_dim") or width // heads)
        generator = torch.Generator().manual_seed(0)
        down = torch.randn(1, inputs, generator=generator) / inputs**0.5
        signs = torch.randn(width, 1, generator=generator).sign()
        up = signs * torch.tensor([size + excess, -size])
        return self._load({_SOME_MODULE: (down.repeat(2, 1), up)})

    def _load(self, factors: Factors) -> str:
        folder = self._folder / str(len(self._names))
        folder.mkdir(parents=True)
        weights = {
            f"{_PREFIX}{module}.lora_{side}.weight": factor
            for module, pair in factors.items()
            for side, factor in zip("AB", pair, strict=True)
        }
        rank = len(next(iter(factors.values()))[0])
        modules = sorted({module.rpartition(".")[2] for module in factors})
        config = {"peft_type": "LORA", "r": rank, "lora_alpha": rank, "target_modules": modules}
        save_file(weights, folder / "adapter_model.safetensors")
        (folder / "adapter_config.json").write_text(json.dumps(config), encoding="utf-8")
        self._names.append(self._client.load_adapter(folder))
        return self._names[-1]


def _read_factors(adapter: Path) -> Factors:
    config = json.loads((adapter / "adapter_config.json").read_bytes())
    weights = load_file(adapter / "adapter_model.safetensors")
    return {
        name.removeprefix(_PREFIX): (
            weights[f"{name}.lora_A.weight"].float(),
            weights[f"{name}.lora_B.weight"].float() * (config["lora_alpha"] / config["r"]),
        )
        for name in sorted({name.rpartition(".lora_")[0] for name in weights})
    }


@cache
def _dither(model: Path, modules: tuple[str, ...]) -> Factors:
    """Return fixed random LoRA factors (A, B) for each module, to be added to an adapter as noise.

    They move each output by about one float16 rounding step, so that a smaller update survives
    rounding on average. An output's noise is in proportion to the norm of its row of weights.
    """
    factors = {}
    for file in sorted(model.glob("*.safetensors")):
        with safe_open(file, "pt") as weights:
            stored = set(weights.keys())
            for module in (module for module in modules if f"{module}.weight" in stored):
                weight = weights.get_tensor(f"{module}.weight").float()
                generator = torch.Generator().manual_seed(seed_from("dither", module))
                outputs, inputs = weight.shape
                down = torch.randn(DITHER_RANKS, inputs, generator=generator) / inputs**0.5
                up = torch.randn(outputs, DITHER_RANKS, generator=generator) / DITHER_RANKS**0.5
                factors[module] = down, up * _DITHER_SIZE * weight.norm(dim=1, keepdim=True)
    if unknown := [module for module in modules if module not in factors]:
        raise InputError(
            f"{model}: stores no matrix named {unknown[0]}, so vLLM cannot be made to keep an "
            "update of it in float16. Set `engine` to torch"
        )
    return factors
