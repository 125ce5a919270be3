"""A wrong setting is one message that names the file and the key."""

import csv
from copy import deepcopy
from functools import cache

import pytest
import yaml
from checkout import ROOT, edit
from planning import plan_study

from turncredit.errors import InputError
from turncredit.settings.study import load_study

LAPTOP = "scales/laptop.yaml"
parse_once = cache(yaml.load)


@pytest.fixture(autouse=True)
def unedited_files_are_parsed_once(monkeypatch):
    monkeypatch.setattr(yaml, "load", lambda *arguments: deepcopy(parse_once(*arguments)))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "config.yaml",
            "device:",
            "devise:",
            "devise: unknown key 'devise'; did you mean 'device'?",
        ),
        ("config.yaml", "epochs:", "epoch:", "update.epoch: unknown key 'epoch'; did you mean"),
        ("config.yaml", "scale: laptop", "scale: desk", "scale: unknown scale 'desk'; choose from"),
        ("config.yaml", "format: 1", "format: 2", "format: "),
        ("config.yaml", "epochs: 2", "epochs: on", "update.epochs: expected a number"),
        ("config.yaml", "epochs: 2", "epochs: 2\n  epochs: 3", "epochs: this key appears twice"),
        ("config.yaml", "  epochs: 2", "\tepochs: 2", "line "),
        ("config.yaml", "aggregation: turn", "aggregation: sum", "update.aggregation: expected"),
        ("config.yaml", "arms: all", "arms: [unifrom]", "arms: unknown arm 'unifrom'"),
        (
            "config.yaml",
            "training: [300, 400]",
            "training: [300, 401]",
            "customers.training: clash",
        ),
        (
            "config.yaml",
            "warm_start: [0, 300]",
            "warm_start: [0, 500]",
            "customers.warm_start: cla",
        ),
        ("config.yaml", "held_out: [400, 500]", "held_out: [400, 600]", "customers.held_out: exp"),
        ("config.yaml", "retail: {}", "retail: {sedes: [1]}", "experiments.retail.sedes: unknown"),
        (LAPTOP, "temperature: 1.0", "temperature: 0", "sampling.temperature: expected greater"),
        (LAPTOP, "temperature: 1.0", "temperature: .inf", "sampling.temperature: expected a fin"),
        (LAPTOP, "  heads: 4\n", "", "miniature.heads: missing"),
        (LAPTOP, "heads: 4", "heads: 5", "miniature.heads: width / heads"),
        (LAPTOP, "seeds: [2000,", "seeds: [2001,", "seeds: lists 2001 twice"),
        (LAPTOP, "seeds: [2000,", "seeds: [912,", "pilot_seeds: both hold [912]"),
        ("arms.yaml", "scheme: per_turn", "scheme: perturn", "per_turn.scheme: unknown scheme"),
        ("arms.yaml", "reward: success", "reward: win", "binary.reward: unknown reward 'win'"),
        ("arms.yaml", "reward: success", "lr: 2, reward: success", "binary.lr: unknown key"),
        ("arms.yaml", "of: per_turn", "of: absent", "shuffled.shuffle_of: unknown arm 'absent'"),
        ("arms.yaml", "of: per_turn", "of: shuffled", "shuffled.shuffle_of: names a shuffle"),
        ("arms.yaml", "binary:", "base:", "base: this name is reserved"),
        ("arms.yaml", "binary:", "../binary:", "../binary: a name is lower-case"),
        ("arms.yaml", "{shuffle_of: per_turn}", "per_turn", "shuffled: expected a mapping"),
        ("claims.yaml", "against: binary", "against: nil", "rows.dense_vs_binary.against: unknown"),
        ("claims.yaml", "experiment: retail", "experiment: retial", "did you mean 'retail'?"),
        ("claims.yaml", "  laptop:", "  laptp:", "margins.laptp: unknown scale"),
        (
            "claims.yaml",
            ": pilot\n",
            ": {retial: {support: 1}}\n",
            "margins.laptop.retial: unknown",
        ),
        ("claims.yaml", "low: 5, high: 8", "low: 8, high: 5", "rows.chain_length.paper.low: "),
        (LAPTOP, "episodes_per_task: 6", "episodes_per_task: 1", "rollouts.episodes_per_task: "),
        ("claims.yaml", "predicts: positive", "predicts: up", "rows.dense_vs_binary.predicts: "),
        ("claims.yaml", "scales: [small]", "scales: [smal]", "scales: unknown scale 'smal'"),
        ("claims.yaml", "not_run:\n  laptop:", "not_run:\n  lap:", "not_run.lap: unknown scale"),
    ],
)
def test_a_wrong_setting(config, file, old, new, message):
    edit(config / file, old, new)
    with pytest.raises(InputError) as raised:
        load_study(config, {})
    assert str(raised.value).startswith(f"{config / file}: ")
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "content",
    [b"", b"- a list", b"\x00\x01", b"[" * 600, b"#" * 1_000_001],
    ids=lambda content: str(len(content)),
)
def test_a_file_that_holds_no_settings(config, content):
    (config / "arms.yaml").write_bytes(content)
    with pytest.raises(InputError, match=r"arms\.yaml: "):
        load_study(config, {})


def doubling(first, pattern):
    return f"k0: &k0 {first}\n" + "".join(
        f"k{n + 1}: &k{n + 1} {pattern.replace('X', f'*k{n}')}\n" for n in range(40)
    )


@pytest.mark.parametrize(
    "text",
    [
        doubling("[1]", "[X, X]"),
        doubling("{a: 1}", "{<<: [X, X]}"),
        f"a: &a {'x' * 10_000}\nb: [{'*a, ' * 200}]",
        "a: &a {b: *a}",
    ],
    ids=["lists", "merges", "text", "cycle"],
)
def test_yaml_that_expands_without_bound_is_refused(config, text):
    (config / "arms.yaml").write_text(text)
    with pytest.raises(InputError, match=r"arms\.yaml: .*passes the limit"):
        load_study(config, {})


def test_aliases_serve_within_bounds_and_are_bounded_on_the_command_line_too(config):
    edit(
        config / "arms.yaml", "\nbinary", "\nx: &x {scheme: gae}\ny: {<<: *x, lr_scale: 2}\nbinary"
    )
    assert load_study(config, {}).arms["y"].scheme == "gae"
    with pytest.raises(InputError, match=r"--config: .*passes the limit"):
        load_study(config, yaml.safe_load(doubling("[1]", "[X, X]")))


def test_the_command_line_is_blamed_for_its_own_keys(config):
    with pytest.raises(InputError, match=r"^--config: update\.epochs: "):
        load_study(config, {"update": {"epochs": "0"}})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_read_the_same(config, laptop, encoding):
    for path in config.rglob("*.yaml"):
        text = "# réglé\n" + path.read_text(encoding="utf-8")
        path.write_bytes(text.replace("\n", "\r\n").encode(encoding, errors="replace"))
    assert load_study(config, {}) == laptop


def test_later_layers_win_key_by_key(config):
    edit(
        config / LAPTOP,
        "experiments:",
        "experiments:\n  other: {update: {epochs: 3, lora_rank: 4}}",
    )
    # Snakemake hands over nested values as strings.
    retail, *_, other = load_study(config, {"update": {"epochs": "5"}}).experiments.values()
    assert (retail.update.epochs, retail.update.lora_rank) == (5, 16)
    assert (other.update.epochs, other.update.lora_rank) == (5, 4)


def test_an_experiments_own_keys_win_over_the_scales_general_ones(config):
    edit(config / "config.yaml", "retail: {}", "retail: {}\n  smaller: {miniature: {layers: 1}}")
    experiments = load_study(config, {"only": ["retail", "smaller"]}).experiments.values()
    assert [experiment.miniature.layers for experiment in experiments] == [2, 1]


def test_an_experiment_starts_from_what_it_extends_and_takes_its_margin(laptop, monkeypatch):
    monkeypatch.chdir(ROOT)
    dose = laptop.experiments["dose_40x_one_epoch"]
    assert (dose.lr_scale, dose.update.epochs, dose.seeds) == (40, 1, [*range(2000, 2008)])
    assert (dose.supplementary, "dose_40x" in laptop.main_experiments) == (True, False)
    margins = plan_study({"scale": "laptop"}).margins
    assert margins["retail_floor"] == margins["retail"] != margins["bfcl"]


def test_a_scale_that_names_no_optional_experiment_runs_none(config):
    text = (config / LAPTOP).read_text().partition("experiments:")[0]
    (config / "scales/mine.yaml").write_text(text + "experiments: {dose_10x: {skip: true}}")
    study = load_study(config, {"scale": "mine"})
    assert list(study.main_experiments) == ["retail"]
    assert not {"breadth", "writes_token_drop", "dose_40x"} & study.experiments.keys()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"experiments": {"retail": {"extends": "dose_10x"}}}, "leads in a circle"),
        ({"experiments": {"mine": {"extends": "retial"}}}, "did you mean 'retail'"),
        ({"checkpoint": 0.25}, "keeps only each tenth"),
        ({"synthetic": {"turns": 6}}, "synthetic.turns: fewer than"),
        ({"synthetic": {"exposure": {"widht": 6}}}, "synthetic.exposure.widht: unknown key"),
    ],
)
def test_a_wrong_relation_or_sweep_is_named(config, overrides, message):
    with pytest.raises(InputError, match=message):
        load_study(config, overrides)


def test_a_shuffle_inherits_all_of_its_arm(config):
    edit(
        config / "arms.yaml", "scheme: per_turn", "scheme: per_turn, lr_scale: 2, no_progress: drop"
    )
    shuffled = load_study(config, {}).arms["shuffled"]
    assert (shuffled.scheme, shuffled.lr_scale, shuffled.no_progress) == ("per_turn", 2, "drop")


def test_a_row_that_names_its_scales_is_on_no_other(config, laptop):
    small = load_study(config, {"scale": "small"}).claims.further_rows
    assert "bfcl_own_tasks_gain" in small.keys() - laptop.claims.further_rows.keys()
    assert laptop.claims.further_rows.keys() <= small.keys()


def test_the_claims_quote_the_published_table(laptop, shared):
    with (shared / "published" / "table2.csv").open() as stream:
        published = {row["id"]: row for row in csv.DictReader(stream)}
    assert list(laptop.claims.rows) == list(published)
    for row_id, row in laptop.claims.rows.items():
        cells = [published[row_id][name] for name in ("value", "ci_low", "ci_high")]
        assert list(dict(row.paper).values()) == [float(c) if c else None for c in cells]
        assert laptop.claims.paper_settings[row.experiment] == published[row_id]["setting"]
        if hasattr(row, "arm"):
            assert published[row_id]["quantity"].startswith(f"{row.arm} - {row.against}")
            assert published[row_id]["metric"] == row.metric


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model": "qwen3_1b"}, "model: unknown model 'qwen3_1b'; did you mean"),
        ({"only": "bfc"}, "only: unknown experiment 'bfc'; did you mean 'bfcl'"),
        ({"tasks": {"training": [9]}}, "tasks.training: 9 is also under tasks.held_out"),
        ({"models": {"qwen3_8b": {"revision": None}}}, "models.qwen3_8b: .* needs a `revision`"),
        ({"model": None}, "model: name a model"),
        ({"tasks": {"benchmark": "generated"}}, "tasks.benchmark: generated requests are for the"),
        ({"warm_start": {"steps": 150}}, "warm_start: is gone, .* use `fine_tuning`"),
        ({"vllm": {"server": "localhost:8000"}}, "vllm.server: expected a URL"),
        ({"evaluate_on": "pilot"}, "evaluate_on: "),
    ],
)
def test_a_wrong_setting_of_the_pretrained_path(config, overrides, message):
    with pytest.raises(InputError, match=message):
        load_study(config, {"scale": "paper"} | overrides)


def test_retired_keys_change_nothing(config, laptop):
    edit(config / "config.yaml", "\nmodel: null", "\nwarm_start: null\nmodel: null")
    edit(config / LAPTOP, "  error_sweep:\n", "  error_sweep:\n    natural: [bfcl]\n")
    study = load_study(config, {"experiments": {"bfcl": {"warm_start": None}}})
    assert (study.experiments, study.beyond) == (laptop.experiments, laptop.beyond)


def test_a_retired_key_that_would_change_results_is_refused_unless_it_is_skipped(config):
    old = {"extends": "retail", "warm_starts": {"sources": {"even": {}}}}
    with pytest.raises(InputError, match=r"^--config: experiments\.old\.warm_starts\.sources: is"):
        load_study(config, {"experiments": {"old": old}})
    assert (
        "old" not in load_study(config, {"experiments": {"old": old | {"skip": True}}}).experiments
    )
