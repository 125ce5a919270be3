"""`turncredit compare`, through its entry point."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from turncredit.cli.main import main
from turncredit.cli.scores import MAX_MEGABYTES
from turncredit.statistics.inference import bootstrap_interval
from turncredit.statistics.spreadsheet import MAX_CELLS

CLEAN = "arm,seed,score\na,1,0.5\na,2,0.75\na,3,0.625\nb,3,0.25\nb,1,0.5\nb,2,0.125\n"


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    def compare(content, *options, status=0):
        path = content if isinstance(content, Path) else tmp_path / "scores.csv"
        if path is not content:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = ["compare", str(path), "--arm", "a", "--against", "b", *options]
        monkeypatch.setattr(sys, "argv", ["turncredit", *arguments])
        with pytest.raises(SystemExit) as exited:
            main()
        out, err = capsys.readouterr()
        assert exited.value.code == status, err
        return out + err

    return compare


def test_the_papers_shuffled_contrast(shared):
    command = [
        Path(sys.executable).with_name("turncredit"),
        "compare",
        shared / "published/table1.csv",
    ]
    options = ["--metric", "support", "--arm", "shuffled", "--against", "per_turn"]
    out = subprocess.run([*command, *options], capture_output=True, text=True, check=True).stdout
    assert "+0.0135 [-0.069, +0.096]" in out
    assert "4 paired seeds" in out
    assert "Left out 1 seed" in out


def test_the_result_is_scipys_paired_test(compare):
    result = json.loads(compare(CLEAN + "a,4,1\nb,5,\n", "--json"))
    expected = stats.ttest_rel([0.5, 0.75, 0.625], [0.5, 0.125, 0.25])
    found = [result[name] for name in ("t", "p_value", "ci_low", "ci_high")]
    assert found == pytest.approx([*expected, *expected.confidence_interval()])
    assert (result["seeds"], result["seeds_above"], result["seeds_below"]) == (3, 2, 0)
    assert result["seeds_left_out"] == ["4", "5"]


def test_tasks_are_paired_too(compare):
    rows = "a,1,x,1\na,1,y,1\na,1,z,0\nb,1,x,0\nb,1,y,1\na,2,x,1\na,2,y,1\nb,2,y,0\nb,2,x,0\n"
    out = compare("arm,seed,task,score\n" + rows)
    assert "+0.7500" in out
    assert "Wilcoxon over task-seed pairs: p = 0.125 for above" in out
    assert "task z of seed 1" in out


def test_a_narrow_interval_keeps_its_digits(compare):
    rows = "a,1,0.503\na,2,0.5031\na,3,0.5032\nb,1,0.5\nb,2,0.5\nb,3,0.5\n"
    assert "+0.003100 [+0.00285, +0.00335]" in compare("arm,seed,score\n" + rows)


def test_one_seed_or_equal_differences_give_valid_output(compare):
    assert "no interval" in compare("arm,seed,score\na,1,1\nb,1,0\n")
    equal = "arm,seed,score\na,1,1\nb,1,0\na,2,1\nb,2,0\n"
    assert "all differences are equal" in compare(equal)
    assert json.loads(compare(equal, "--json"))["t"] is None


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Résultats\n\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.upper().replace(",", " , "),
        CLEAN.replace("0.5", '"0,5"').replace("0.625", "6.25E-01"),
        "seed,a,b\n1,50%,50%\n2,75 %,12.5%\n3,62.5%,25%\n",
        ",a,b\n0,0.5,0.5\n1,0.75,0.125\n2,0.625,0.25\n",
        '"","a","b","c"\n"1",0.5,0.5,0.1\n"2",0.75,0.125,1\n"3",0.625,0.25,0\n',
        "|    | a | b |\n|--:|--:|--:|\n|0|0.5|0.5|\n|1|0.75|0.125|\n|2|0.625|0.25|\n",
        CLEAN.replace("b,1,", "b,1.0,").replace("b,2,", "b,02,"),
        CLEAN.replace("b,3", "arm,seed,score\nb,3"),
        "".join(f"{index or ''},{line},x\n" for index, line in enumerate(CLEAN.splitlines())),
    ],
    ids=lambda _: "",
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(compare, saved):
    assert compare(saved, "--json") == compare(CLEAN, "--json")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", [], "the file is empty"),
        (b"PK\x03\x04\x00\x00", [], "not a text file"),
        ("arm,seed,won,steps\na,1,1,9\n", [], "no column score. Give --metric NAME or"),
        ("arm,seed,score\n", [], "no scores under the header"),
        ("arm,seed,score,score\na,1,1,2\n", [], "two columns are named score"),
        (CLEAN + "a,2,0.1\n", [], "line 8: the seed '2' is repeated for this arm"),
        (CLEAN + "a,4,0,5\n", [], "line 8: 4 cells, but the header has 3"),
        (CLEAN + "a,4", [], "line 8: the score is not there"),
        (CLEAN + 'a,4,"0.5', [], "line 8: unexpected end of data"),
        (CLEAN + "a,Mean,0.6\nb,Mean,0.3\n", [], "line 8: the seed 'Mean' seems to sum up"),
        (CLEAN + "a,4,1e308\nb,4,-1e308\n", [], "line 8: the score '1e308' is not a finite"),
        ("arm,seed,score\na,1,3e-14\nb,1,1e-14\n", [], "scale these scores up"),
        ("arm;seed;score\na;1;2.500\nb;1;640\n", [], "line 2: the score '2.500' is ambiguous"),
        ("arm;seed;score\na;1;640\nb;1;2,500\n", [], "line 3: the score '2,500' is ambiguous"),
        ("seed\ta\tb\n1\t2.500\t640\n", [], "line 2: the score '2.500' is ambiguous"),
        ("arm;seed;score\na;1;2.500\nb;1;1.750\n", [], "'2.500' is ambiguous"),
        ("arm,seed,score,gpu\na,1,0,7\nb,1,0,25\n", [], "line 2: the score '0,7' is ambiguous"),
        ("arm,seed,score,gpu\na,1,1,05\nb,1,2\n", [], "line 2: the score '1,05' is ambiguous"),
        ("arm,seed,score,notes\na,1,61,5\nb,1,48,2\n", [], "the score '61,5' is ambiguous"),
        ("seed,a,b,gpu\n1,0,7,0.5\n2,0,25,0.5\n", [], "line 2: the score '0,7' is ambiguous"),
        ("seed,a,b,note\n1,0.5,0,7\n2,0.5,0,25\n", [], "line 2: the score '0,7' is ambiguous"),
        ("seed;a;b\n1;1,234.5;1,500\n2;0,5;1\n", [], "'1,500' is ambiguous"),
        (",step,a,b\n0,10,0.5,0.25\n", [], "seed=NAME; there are index, step, a, b"),
        ("a,b\n0.5,0.25\n", [], "found no column seed. Add one"),
        ("seed,model,a,b\n1,p,1,0\n2,p,1,1\n3,q,0,1\n", [], "give --column warm_start=model"),
        (",task,a,b\n0,x,0.5,0.25\n", [], "found no column seed"),
        ("seed,a,b\n1,0.5%,0.25%\n2,0.3,0%\n", [], "line 3: the score '0.3' is ambiguous among"),
        ("seed,a,b\n1,50%,0.25\n2,30%,0.5\n", [], "line 2: the score '0.25' is ambiguous among"),
        ("seed,warm_start,a,b\n1,p,1,0\n1,q,1,0\n", [], "line 3: the seed '1' has two warm"),
        ("seed,warm_start,a,b\n1,p,1,0\n2,,1,0\n3,q,0,1\n", [], "line 3: the seed '2' has no warm"),
        ("arm,seed,warm_start,score\na,1,p,1\nb,1,q,0\n", [], "line 3: the seed '1' has two warm"),
        ("seed,ckpt,a,b\n1,p,1,0\n2,p,1,1\n3,q,0,1\n", [], "give --column warm_start=ckpt"),
        (",arm,score\n0,a,0.5\n0,b,0.25\n", [], "seed=NAME; there are index, arm, score"),
        ("run,a,b\n1,1,0\n", [], "Give --column seed=NAME; there are run, a, b"),
        ("seed,a,b\n1,1,0\n", ["--metric", "a"], "no metric column"),
        ("seed,a,b,b\n1,1,0,1\n", [], "two columns are named b"),
        ("seed,x,y,score\n1,a,b,1\n1,b,a,0\n", [], "Give --column arm=NAME"),
        ("seed,env,a,b\n1,x,1,0\n1,y,1,0\n", [], "give --column task=NAME"),
        (CLEAN, ["--column", "task=env"], "no column is named env"),
        ("seed,task,a,b,warm_start\n1,x,1,0,p\n1,y,1,0,q\n", [], "'1' has two warm starts"),
        (CLEAN + ",4,1\n", [], "line 8: the arm is empty"),
        (CLEAN + "a,,1\n", [], "line 8: the seed is empty"),
        (CLEAN + "a,4,high\n", [], "line 8: the score 'high' is not a finite number"),
        (CLEAN + "a,4,1e999\n", [], "not a finite number"),
        (CLEAN + 'a,4,"1,234"\n', [], "'1,234' is ambiguous"),
        ("seed,a,b\n1,55%,0\n2,60,5%\n", [], "line 3: the score '60' is ambiguous"),
        (CLEAN.replace("b,", "c,"), [], "no arm 'b'; choose from a, c"),
        ("arm,seed,score\na,1,1\nb,2,1\n", [], "no scores in common"),
        (CLEAN, ["--metric", "m"], "no metric column"),
        ("metric,arm,seed,score\nm,a,1,1\nn,a,1,1\n", [], "choose a metric with --metric: m, n"),
    ],
)
def test_bad_input_gets_one_message_with_the_file_and_the_cause(compare, content, options, cause):
    (message,) = compare(content, *options, status=2).splitlines()
    assert "scores.csv: " in message
    assert cause in message


def test_a_missing_or_oversized_file_is_refused(compare, tmp_path):
    assert "No such file" in compare(tmp_path / "absent.csv", status=2)
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MAX_MEGABYTES * 10**6 + 1)
    assert "limit of 40 MB" in compare(tmp_path / "huge.csv", status=2)


def test_too_many_cells_are_refused_before_any_row_is_read(compare):
    table = 'seed,a,b\n1,"a broken first row' + "\n1" * (MAX_CELLS // 3)
    assert "over the limit of 3,000,000 cells" in compare(table, status=2)


def test_json_lines_read_as_the_csv_does(compare):
    cells = [line.split(",") for line in CLEAN.splitlines()[1:]]
    records = [
        {"ARM": arm, "seed": float(seed), "score": float(score)} for arm, seed, score in cells
    ]
    lines = "\r\n".join(map(json.dumps, records))
    assert (
        compare(f"\ufeff\n{lines}\n\n") == compare(json.dumps(records, indent=1)) == compare(CLEAN)
    )
    for last, cause in [
        (json.dumps(records[1]), "line 7: the seed '2' is repeated for this arm"),
        ('{"arm": "a", "seed": 4', "line 7: not JSON"),
        ('{"arm": "a", "seed": 4}', "line 7: the score "),
        ('{"arm": "a", "seed": 4, "score": [1]}', "line 7: the score '[1]' is not a finite number"),
        ("[" * 100_000, "line 7: nested too deeply"),
    ]:
        assert cause in compare(f"{lines}\n{last}", status=2)


SCORES = [(1, 0.5, 0.5), (2, 0.75, 0.125), (3, 0.625, 0.25)]


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("seed,b,a,c", "{seed},{b},{a},x", ""),
        ("By seed,,\nRandom Seed;A;B", "{seed};{a};{b}", ""),
        ("| seed | a | b |\n|--:|---|---|", "| {seed} | {a} | {b} |", ""),
        ("run,a,b", "s{seed},{a},{b}", "--column seed=Run"),
        ("seed,metric,a,b", "{seed},won,{a},{b}\n{seed},steps,9,8", "--metric won"),
        ("algo,seed,reward", "a,{seed},{a}\nb,{seed},{b}", ""),
        ("seed,score,won,algo", "{seed},9,{a},a\n{seed},8,{b},b", "--metric Won"),
        (
            "x,y,tag,value,seed",
            "a,b,won,{a},{seed}\nb,a,won,{b},{seed}\nb,a,steps,9,{seed}",
            "--metric won --column arm=x --column metric=tag --column score=value",
        ),
        ("seed,env,a,b", "{seed},x,{a},1\n{seed},y,{a},{c}", "--column task=env"),
    ],
)
def test_each_layout_gives_scipys_interval(compare, header, row, options):
    rows = [row.format(seed=seed, a=a, b=b, c=2 * b - 1) for seed, a, b in SCORES]
    result = json.loads(compare("\n".join([header, *rows]), "--json", *options.split()))
    expected = stats.ttest_rel(*np.transpose(SCORES)[1:]).confidence_interval()
    assert (result["ci_low"], result["ci_high"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "estimate"),
    [
        ("seed,a,b\n1,2.500,1.750", 0.75),
        ("seed,a,b\n1,2.500,2", 0.5),
        ("seed;a;b\n1;2,500;1,750", 0.75),
        ("seed;a;b\n1;2.500;0.750\n2;641.75;640", 1.75),
        ("seed;a;b\n1;2.500,5;1\u202f000", 1500.5),
        ('{"seed": 1, "a": 2.125, "b": 640}', -637.875),
        ('seed,a,b\n1,"2,500","1,250.5"', 1249.5),
        ("seed;a;b\n1;1.002.000;2.000", 1_000_000),
        ("seed,a,b\n1,True,False\n2,TRUE,TRUE", 0.5),
        ("seed,a,b\n1,0,3\n2,0,5", -4),
        ("arm,seed,score,steps\na,1,1,12\nb,1,0,30", 1),
    ],
)
def test_numbers_with_one_reading_are_read(compare, table, estimate):
    assert json.loads(compare(table, "--json"))["estimate"] == estimate


def by_task(labels, scores):
    """`scores` are seeds × tasks × arms."""
    rows = (
        f"{seed},{label},{a:.3f},{b:.3f}\n"
        for seed, own in enumerate(scores)
        for label, (a, b) in zip(labels, own, strict=True)
    )
    return "seed,task,a,b\n" + "".join(rows)


@pytest.mark.parametrize("label", ["Gesamt", "平均", "IQM (n=3)", "1-3", "-1", "p50"])
def test_a_summary_is_no_seed_whatever_its_label(compare, label):
    table = f"{CLEAN}a,{label},0.1\nb,{label},0.2\n"
    assert f"line 8: the seed {label!r} seems to sum up" in compare(table, status=2)
    assert json.loads(compare(table, "--json", "--no-summaries"))["seeds"] == 4


@pytest.mark.parametrize(
    ("tasks", "label", "summary", "place"),
    [
        ("refund swap gsm8k", "Ensemble", np.mean, 3),
        ("refund swap gsm8k", "Ensemble", np.mean, 0),
        ("refund swap gsm8k", "Ensemble", np.mean, 1),
        ("refund swap", "Summe", np.sum, 2),
        ("t1 t2 t3", "Bestwert", np.max, 3),
        ("1 2 3", "99", np.mean, 3),
    ],
)
def test_a_summary_is_no_task_whatever_its_label(compare, tasks, label, summary, place):
    tasks = tasks.split()
    scores = np.random.default_rng(0).random((8, len(tasks), 2)).round(3)
    compare(by_task(tasks, scores))
    tasks.insert(place, label)
    table = by_task(tasks, np.insert(scores, place, summary(scores, axis=1), axis=1))
    assert f"line {place + 2}: the task {label!r} seems to sum up" in compare(table, status=2)


FIVE_SEEDS = np.array([[0.52, 0.31], [0.66, 0.47], [0.58, 0.22], [0.71, 0.39], [0.47, 0.35]])


@pytest.mark.parametrize(
    ("labels", "summary", "decimals"),
    [
        *(("1 2 3 4 5 6", np.mean, decimals) for decimals in (2, 3, 9)),
        ("s1 s2 s3 s4 s5 s6", np.sum, 2),
        *(("1 2 3 4 5 6", summary, 3) for summary in (np.max, np.min, np.median, np.std)),
        *(("ant bee cat dog eel top", summary, 3) for summary in (np.max, np.min, np.median)),
        ("ant bee cat dog eel best_run", lambda scores, axis: scores[3], 2),
    ],
)
def test_a_summary_is_no_seed_though_it_is_labelled_like_one(compare, labels, summary, decimals):
    scores = [*FIVE_SEEDS, summary(FIVE_SEEDS, axis=0).round(decimals)]
    rows = [f"{label},{a},{b}" for label, (a, b) in zip(labels.split(), scores, strict=True)]
    assert "5 paired seeds" in compare("\n".join(["seed,a,b", *rows[:-1]]))
    table = "\n".join(["seed,a,b", *rows])
    assert f"line 7: the seed {labels.split()[-1]!r} seems to sum up" in compare(table, status=2)
    assert "6 paired seeds" in compare(table, "--no-summaries")


@pytest.mark.parametrize("levels", [1, 4, 20])
def test_coarse_scores_are_not_taken_for_summaries(compare, levels):
    """The first tasks are never solved, so each equals the mean of those above it."""
    scores = np.random.default_rng(0).integers(levels + 1, size=(12, 6, 2)) / levels
    scores[:, :3] = 0
    assert "12 paired seeds" in compare(by_task(["aime24", "aime25", *"wxyz"], scores))


def test_where_seeds_tie_one_that_ties_with_the_best_is_real(compare):
    rows = (
        f"{seed},{0.4 + 0.013 * (seed % 3):.3f},{0.5 + 0.031 * (seed // 3)}" for seed in range(9)
    )
    assert "9 paired seeds" in compare("\n".join(["seed,a,b", *rows]))


@pytest.mark.parametrize(
    ("rows", "odd", "difference"),
    [
        ("1,41,45\n2,38,0.5", "line 3: the score '0.5'", 16.75),
        ("1,40,0.5\n2,0.25,0.25", "'40'", 19.75),
    ],
)
def test_rates_among_bare_percentages_are_refused(compare, rows, odd, difference):
    table = f"seed,a,b\n{rows}\n"
    assert f"{odd} seems to be in another unit" in compare(table, status=2)
    assert json.loads(compare(table, "--json", "--one-unit"))["estimate"] == difference


def test_a_warm_start_counts_whichever_arm_names_it(compare):
    rows = "a,1,,1\na,2,,0.5\na,3,,0\nb,1,p,0\nb,2,p,0\nb,3,q,0.25\n"
    assert json.loads(compare(f"arm,seed,warm_start,score\n{rows}", "--json"))["warm_starts"] == 2


def test_an_odd_label_in_one_arm_is_only_left_out(compare):
    result = json.loads(compare(CLEAN + "a,retry,1\n", "--json"))
    assert (result["seeds"], result["seeds_left_out"]) == (3, ["retry"])


@pytest.mark.parametrize(
    ("name", "options"),
    [("warm_start", []), ("Warm Start", []), ("model", ["--column", "warm_start=model"])],
)
def test_seeds_of_one_warm_start_count_once(compare, name, options):
    table = f"seed,{name},a,b\n1,p,1,0\n2,p,0.5,0\n3,q,0.25,0\n4,,0.375,0\n"
    result = json.loads(compare(table, "--json", *options))
    assert (result["seeds"], result["warm_starts"]) == (4, 3)
    assert result["p_value"] == pytest.approx(stats.ttest_1samp([0.75, 0.25, 0.375], 0).pvalue)


def test_escape_codes_are_shown_as_text(compare):
    out = compare("seed,metric,a,b\ns\x1b[2J1,\x1b]0;m\x07,1,\nfirst,\x1b]0;m\x07,1,0\n")
    assert r"on \x1b]0;m\x07: " in out
    assert r"seed s\x1b[2J1." in out


def test_many_seeds_are_resampled_rightly_and_without_a_table_of_draws_by_seeds():
    rng = np.random.default_rng(0)
    per_task = [rng.normal(seed % 2, 1, 1 + seed % 3) for seed in range(1000)]
    tracemalloc.start()
    found = bootstrap_interval(per_task, 4000, rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * len(per_task)
    means, within = np.transpose([(gaps.mean(), gaps.var() / len(gaps)) for gaps in per_task])
    error = np.sqrt((means.var() + within.mean()) / len(means))
    assert found == pytest.approx(stats.norm.interval(0.95, means.mean(), error), abs=0.15 * error)
