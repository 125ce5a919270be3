"""Random models with the real chat templates, and an engine that recites a script."""

import json
from pathlib import Path

import torch
import trl
from samples import in_order
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from turncredit.policies.chat.dialogue import ChatDialogue, SimulatedUser
from turncredit.policies.interface import USER, Sample
from turncredit.policies.rollout import play, roll_out
from turncredit.settings.sampling import SamplingSettings

TEMPLATES = Path(trl.__file__).with_name("chat_templates")
ROOMY = SamplingSettings(
    temperature=0.7, max_turns=99, max_turn_tokens=4000, max_episode_tokens=10**6, batch_episodes=4
)
_SPECIAL = "<|im_start|> <|im_end|> <|endoftext|> <|begin_of_text|> <|start_header_id|> "
_SPECIAL += "<|end_header_id|> <|eot_id|> <|eom_id|> <|python_tag|>"
_ADDED = "<tool_call> </tool_call> <tool_response> </tool_response> <think> </think>"


def train_tokenizer(texts):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=2000, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.add_special_tokens(_SPECIAL.split())
    tokenizer.add_tokens(_ADDED.split())
    return tokenizer


def save_chat_model(folder, tokenizer, template, architecture="llama"):
    end = "<|eot_id|>" if "llama" in template else "<|im_end|>"
    wrapped = PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token="<|begin_of_text|>", eos_token=end
    )
    wrapped.chat_template = (TEMPLATES / f"{template}.jinja").read_text(encoding="utf-8")
    wrapped.save_pretrained(folder)
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(wrapped),
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=32,  # the least that vLLM takes on a CPU
        max_position_embeddings=32768,
        initializer_range=0.2,
        bos_token_id=wrapped.bos_token_id,
        eos_token_id=wrapped.eos_token_id,
    )
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def template_showing(condition):
    """A chat template that shows only the messages for which the condition holds."""
    turn = "<|im_start|>{{ message.role }} {{ message.content }}<|im_end|>"
    shown = f"{{% if {condition} %}}{turn}{{% endif %}}"
    return (
        f"{{{{ tools }}}}{{% for message in messages %}}{shown}{{% endfor %}}<|im_start|>assistant "
    )


def spell(action, format):
    """A call as a model of this format writes it."""
    if format == "python_calls":
        return f"[{action.name}({', '.join(f'{k}={v!r}' for k, v in action.arguments.items())})]"
    if format == "llama3":
        return json.dumps({"name": action.name, "parameters": action.arguments})
    body = json.dumps({"name": action.name, "arguments": action.arguments})
    return f"<tool_call>\n{body}\n</tool_call>"


class Recital:
    """An engine on which each speaker says their next line."""

    def __init__(self, lines, encode):
        self._lines = {speaker: iter(own) for speaker, own in lines.items()}
        self._encode, self.prompts = encode, []

    def submit(self, slot, prompt):
        self.prompts.append(prompt)

    def collect(self):
        token_ids = self._encode(next(self._lines[self.prompts[-1].speaker]))
        return {0: Sample(token_ids, (0.0,) * len(token_ids))}


def chat_play(environment, template, task_id, limits=ROOMY, replicate=0):
    briefing, limit = environment.user_briefing, limits.max_episode_tokens
    user = briefing and SimulatedUser(briefing, template, limits.max_turn_tokens, limit, replicate)
    dialogue = ChatDialogue(environment, template, user)
    return play(environment, dialogue, limits, task_id=task_id, seed=1, replicate=replicate)


def recite(environment, template, task_id, agent, user=(), limits=ROOMY):
    """The episode in which the agent and the user say these lines, and the engine's requests."""
    engine = Recital({"base": agent, USER: user}, template.reply_ids)
    (episode,) = in_order(
        roll_out(engine, [(0, chat_play(environment, template, task_id, limits))], 1)
    )
    return episode, engine.prompts


def script_of(steps, format):
    """The lines of the agent, and of a user who does as they are told and then leaves."""
    agent, user = [], ["I need some help."]
    for step in steps:
        agent.append(spell(step.actions[0], format) if step.actions else step.speech)
        if not step.actions:
            user += [*(spell(action, format) for action in step.user_actions), "Done."]
    user[-1] = "Thanks. ###STOP###"
    return agent, user


def tiny_chat_scale(folders, **changes):
    """A scale of random chat models in folders, on retail's own tasks."""
    shape = {"tasks": 1, "episodes_per_task": 2}
    limits = {"max_turns": 2, "max_turn_tokens": 8, "max_episode_tokens": 8192}
    return {
        "models": {
            "agent": {"name": str(folders["qwen3"])},
            "other": {"name": str(folders["llama3"])},
        },
        "model": "agent",
        "user": {"max_turn_tokens": 8},
        "tasks": {"benchmark": "retail"},
        "seeds": [1],
        "pilot_seeds": [101],
        "arms": ["uniform"],
        "sampling": {"temperature": 0.7, "batch_episodes": 4, **limits},
        "rollouts": shape,
        "evaluation": shape,
        "update": {"learning_rate": 1e-3},
        "statistics": {"bootstrap_draws": 50},
    } | changes
