#import "numbers.typ": *
#import "layout.typ": *

#counter(heading).update(0)
#set heading(numbering: "A", supplement: [Appendix])

#text(size: 15pt, weight: "bold")[Appendix]

The tables here call each arm by its name in the data (@arms), and the partial-credit score by the paper's word, support.
In a column of seeds, “6/8” means that six of eight have the predicted sign. A test that predicts no difference gives only the number of seeds.
A dagger (†) marks a difference that is not significant after Holm's adjustment.

= Registration <registration>

#if run.plan == none [No plan was registered for this scale, so every result is exploratory.] else [
  Each prediction's contrast, direction, metric, seeds, margin and settings are frozen in plan #raw(run.plan). A result counts as
  registered only if its prediction was committed to the repository before its data were first made. The registration is our own, and no third party holds it.
  #if run.exploratory != () [
    Other results are exploratory, and have a star. The column `plan_note` of #ident("table2_details.csv") says why, and the commonest cause
    is “#run.exploratory.first()”.
  ]
  Numbers that only describe have no prediction, and no star. The plan's file lists each freeze and its departures from the
  one before. The records cannot show a run that was deleted before any plan was frozen.
  #if run.scale == "laptop" [
    We redesigned the miniatures twice with earlier results in hand, the second time after a run that decided little. The tests reported here use seeds that those runs did not.
    The scales `second_set` and `small` have plans of their own.
  ]
]

In the data, the column `margin` gives the size under which a row's effect is too small to count.#if is-tuned [ For the miniatures it is a quarter of the arms' mean gain over the base on pilot models. The experiments with a weak model or a thin signal borrow the margin of the main retail experiment, which is larger than their own gains in the pilot.]
#if has(small("bfcl_per_turn"), column: "margin") and run.pretrained != "" [In @pretrained it is half of that scale's gain in its pilot.]
For the paper's own numbers it is #value(theirs("table1/shuffled_vs_per_turn"), column: "margin").

= What was run <what-ran>

#let experiments = run.compared.map(id => (cell(id, "experiment"), cell(id, "setting"))).dedup()
These are the experiments behind @predictions and its further tests. The captions of the other tables and figures name their own.
#text(size: 9pt, list(..experiments.map(((name, setting)) => [#raw(name): #setting.])))

#tabulated("table5")[gives our settings beside the paper's. Of the paper's 20 held-out tasks on τ²-bench, 19 count toward support.]

#block(sticky: true)[@floor shows how far the base policies get in their tasks.]

#drawn("figure5", placement: none)[
  How often each base policy gets as far as an accepted write, and the shape of its episodes, as in the paper's Figure 5.
] <floor>

= Each test of the eight predictions

#tabulated("table2")[gives the id of each row of @predictions, and how many seeds agree.]

#let noted = run.claims.filter(id => cell(id, "verdict") not in ("supported", "not run"))
#if noted != () [
  #block(sticky: true)[These are the reasons for the verdicts other than “supported”.]
  #text(size: 8.5pt, list(..noted.map(id => [#ident(id): #cell(id, "reason")])))
]

#tabulated("further")[has further tests, such as those in the other metric.]
#tabulated("table1")[gives each seed's partial-credit score, like the paper's Table 1.]
#tabulated("table7")[gives each seed's success, like the paper's Table 7.]
#tabulated("replications")[divides the second family's seeds into the paper's sets.]

= Further contrasts <more-contrasts>

#if run.tables.table8.rows.any(row => has(row.first())) [
  @breadth shows the arms from narrow to broad.

  #drawn("figure7", placement: none, width: 88%)[The breadth sweep on BFCL, as in the paper's Figure 7.] <breadth>
]

#tabulated("table8")[
  has the contrasts of the paper's Table 8. In the rows that end in `_last`, an episode with no turn to credit gives its
  advantage to the last turn. The other rows spread it, for every arm alike.
]
#tabulated("open_choices")[
  repeats the retail contrasts under the choices of @open. The loss averages over the tokens of a turn, or over all tokens. The credit of an
  episode without progress is spread, put on the last turn, or dropped.
]
#tabulated("paper_batch")[repeats the main contrasts with the paper's batch.]
#tabulated("table4")[
  raises the learning rate, or dose, like the paper's Table 4. A cell with two numbers has that of `per_turn` first, and that of `uniform` second.
  Where both arms collapse to a score of 0, their difference tests nothing.
]
#tabulated("other_arms")[has the paper's remaining arms. Reward-to-go credits each turn by the progress still to come. A gold read is one that returns something which the right writes involve.]
#tabulated("noise")[shows how far a score moves when it is measured again, like the paper's Appendix B.
  With common random numbers, the arms are sampled with the same random draws.]

= More on #Vd and the synthetic task

@gap shows $k$ and $C$ on the benchmarks' own tasks, beside the toy's sweep of the chain's length.

#drawn("figure3", placement: none)[
  As in the paper's Figure 3. (a) The gold calls are the benchmarks' own solutions. (b) Credit on a fixed number of turns against credit
  on all, under GRPO. Bands are 95% intervals, and small points are seeds.
] <gap>

#tabulated("table3")[is the census of verifiers in the paper's Table 3, with the rows that we measured.
  The references are the benchmarks' own solutions.]
#tabulated("table6")[
  counts $C$ in three ways, like the paper's Table 6: as all calls, as distinct tools, and as the writes with the calls whose results
  they use (`ancestors`). The `rollouts` are our policies' own episodes.
]
#tabulated("chain_length")[
  has every setting of the toy's sweep of the chain's length. A condition is named by what it changes, and `_tuned` marks a tuned learning rate.
  A gap can be supported and yet round to zero.
]
#tabulated("crossover")[has each condition's crossover, interpolated between the paper's five values of #Vd, or the nearest that $C$ allows. The column “Paper” gives the paper's value, or its range, or both.]

= The paper's contrasts <their-contrasts>

@forest shows the contrasts behind @published. Those of the paper's Tables 1 and 7 are recomputed from its scores for each seed. The other intervals
are quoted, or follow from its estimates and $t$ statistics. The figure leaves out some results that have no interval over seeds, among them those of Qwen3-8B on retail
(#papers("dense_vs_binary_smaller") for uniform − binary and #papers("per_turn_vs_uniform_smaller") for per-turn − uniform, on three seeds), and the paper's
higher learning rates (its Table 4).

#drawn("published_contrasts", width: 88%, placement: none)[
  The paper's contrasts, judged by our rules. The labels name its own tables and sections, and n is its number of seeds. A grey band covers the effects that are too small for its seeds to detect with 80% power.
  #aside[The numbers are those of @zhou. Data: #ident("published_contrasts.csv").]
] <forest>

#if "leaderboard" in run.finished [
  = Other credit schemes

  @schemes compares published schemes. A scheme that is told each turn's reward has more to go on than uniform credit has. So each is ranked among those that
  see as much, against that track's baseline, and at an equal KL divergence from the base. All run under our one update, so a rank here is no rank of the published methods.

  #drawn("leaderboard", placement: none)[Each scheme against its baseline, and the three parts of that effect: episode weighting, coverage and targeting.] <schemes>
]

#if "fidelity" in run.finished [
  = Bias and variance

  We estimated the true gradient of the score, on episodes apart from those that score the arms. An arm's bias is the angle between its mean gradient and the true one, and its noise is the
  length of one batch's error over that of the mean (@fidelity). In expectation a shuffle equals all turns, so it can add noise and no bias of its own. Each interval in the figure is of one arm, and
  none tests a difference between two.
  #if has("fidelity/visible", column: "note") [We leave out the models whose true gradient is itself lost in noise, by a rule that we chose after seeing such gradients.]
  #if has("fidelity_ranks/all/predicted_gain", column: "spearman") [
    Over the built-in arms, the rank correlation of the gain that the gradient predicts with the trained gain is #value("fidelity_ranks/all/predicted_gain", column: "spearman").
  ]

  #drawn("fidelity", placement: none)[Each arm's gradient against the true one.] <fidelity>
]

#if "oracle_sweep" in run.finished [
  = Raising #Vd with an oracle

  #let all-shown = "oracle_sweep/uniform/random/1"
  @oracle repeats the toy's sweep on our policy, and is exploratory. An oracle labels each of a task's right calls as made or missed, and the targeted arm is shown a share of those labels.
  In the paper, concentrated credit stayed at or below uniform even with oracle labels, which it built in another way.
  #if has(all-shown) [
    With every label shown, our targeted arm #versus(all-shown) uniform (#ours(all-shown))#by-side(
      all-shown, above: [, *which conflicts with the paper's result*], below: [, which agrees with the paper]).
  ]

  #drawn("oracle_sweep", placement: none)[Targeted credit, as the oracle exposes more of the chain.] <oracle>
]

= Where each number comes from <sources>

The command `turncredit audit results/paper.pdf --row ID` traces a row to its episodes, settings and code, and works it out again. These are the ids of the rows
that each section cites. The measurements of @rounding, the counts of labelled mistakes and some of the paper's own numbers come from no run, and
#ident("paper/quoted.typ") gives their sources. A data file such as #ident("figure6.csv") has the number of the paper's figure, and not of ours.

#context {
  set par(justify: false, leading: 0.45em)
  set text(size: 9pt)
  let sections = query(heading.where(level: 1))
  for (section, next) in sections.zip(sections.slice(1)) {
    let cited = query(selector(<cited>).after(section.location()).before(next.location())).map(row => row.value).dedup()
    if cited != () { par[#emph(section.body): #cited.map(ident).join(", ")] }
  }
}
