#import "numbers.typ": *

#set document(title: "Coverage, Not Targeting: a replication", date: none)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.1cm), numbering: "1")
#set text(size: 10pt, lang: "en", region: "GB")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.4em, below: 0.8em)
#show raw: set text(size: 1.05em)
#show figure.caption: it => align(left, text(size: 9pt, it))

#let Vd = $V_d$
#let stand-in = "stand-in" in run.evidence
#let replication = "replication" in run.evidence
#let logs(benchmark, row) = "density/public_logs/" + benchmark + "/" + row
#let theirs(id) = "published_contrasts/" + id
#let small(id) = run.pretrained + "table2_details/" + id
#let small-base(id) = run.pretrained + "base_policy/" + id
#let crossing(exposure, condition: "chain") = "crossover/" + condition + "/" + exposure + "/quarters"
#let slope = "error_sweep/bfcl_per_turn/slope"
#let headline = if has("cross_family") { "cross_family" } else { "bfcl_per_turn" }
#let at-reads = "error_sweep/shuffled_vs_per_turn_bfcl/reads_100"
#let has-small = has(small("bfcl_gain_support"))

#align(center)[
  #text(size: 17pt, weight: "bold")[“Coverage, Not Targeting”: a replication]

  Compiled by turncredit from a run at scale #raw(run.scale)
]

= Summary

*Scope.* #if not replication [*No model of the paper's size ran for this report.*] The paper's authors were not contacted, and we found
no address for their code. Zhou, Jiang, Wu and Zhou @zhou ask how a tool-using agent's one final reward should be shared among its many turns. They
answer that it should be spread over all of them. Concentrating it hurts, and hurts as much on the turns that made progress as on random ones, because the
verifier sees only a small share of the chain of calls that earned the reward. They call this share #Vd, and find that targeting pays only when it is high.

*Method.* We rebuilt their protocol from the text, on the real tools and verifiers of τ²-bench @tau2 and BFCL @bfcl. We analysed the paper's own
numbers again, measured #Vd on public logs of real models, and repeated its synthetic experiment.
#if replication [We trained the paper's models.]
#if stand-in [
  For training we used stand-ins#if run.has_population [: miniature Transformers, in which we plant the kinds of mistake that real agents make]#if has-small [, and one small pretrained model].
  They can show how the mechanism works, and say nothing direct about large models.
]

*Results.* Brackets are 95% intervals, and a star marks a prediction that was not registered in advance. Figures that only describe were never registered.

- *The paper's own evidence.* Its loss from concentration on BFCL, pooled over its seeds, is #ours(theirs("pooled/visible_vs_uniform"))#by-side(
    theirs("pooled/visible_vs_uniform"), below: [, and holds], unclear: [, and is not clear of zero], above: [, which is a gain]).
  On retail its headline contrast is #ours(theirs("table1/per_turn_vs_uniform"))#by-side(
    theirs("table1/per_turn_vs_uniform"), below: [, and holds], unclear: [, which its seeds do not establish], above: [, which is a gain]).
#if has("vd_retail") [
  - *What verifiers see.* On retail #Vd is #ours("vd_retail"), where the paper has #papers("vd_retail")#by-verdict("vd_retail", supported: [, so this replicates], contradicted: [, so this does not replicate]).
    The reward arrives on a single turn in #percent("k1_share") of the episodes that earn any, against the paper's #percent("k1_share", column: "paper").
]
#if has(headline) [
  - *Does concentration hurt?* On BFCL's tools, crediting only the turns that change state alters success by #ours(headline), against the paper's #papers(headline).
    By our rules that is #judged(headline).
]
#if has("shuffled_vs_per_turn_bfcl") [
  - *Are random turns as good as those?* In the main BFCL experiment, the same credit on random turns differs from the targeted arm by #ours("shuffled_vs_per_turn_bfcl"), where the paper has #papers("shuffled_vs_per_turn_bfcl"). So their likeness is #judged("shuffled_vs_per_turn_bfcl").
]
#if has(slope) [
  - *Is #Vd enough?* #by-side(slope, below: [Not for our miniatures.], above: [Not for our miniatures, though we had predicted the other sign.], unclear: [We could not show that it is not.])
    On further miniatures, with #Vd held fixed, moving the policy's errors from its writes to its reads takes that contrast from #ours("error_sweep/bfcl_per_turn/reads_0") to #ours("error_sweep/bfcl_per_turn/reads_100").
    #by-side(at-reads, above: [With the errors at the reads, random turns beat the targeted ones by #ours(at-reads).])
]
#if has-small [
  - *A pretrained model.* One update changes its held-out score by #ours(small("bfcl_gain_support"))#by-side(
      small("bfcl_gain_support"), unclear: [, too little to tell credit schemes apart], below: [, which is a loss]).
]
#if has(crossing("random")) [
  - *The boundary.* In the synthetic task, targeting wins from a #Vd of #ours(crossing("random")) if the verifier exposes random turns, and from
    #ours(crossing("first")) if it exposes the first ones. The paper gives #papers(crossing("random")), and does not say which it exposes.
]

*What was easy, and what was hard.* The protocol is simple and clearly told, and both benchmarks' verifiers run offline. The hard part was a stand-in that learns: one update does
little for a small model's own errors, so noise can swamp the differences between arms. The paper also
leaves open several choices that could decide its headline (@open).

Each section ends with the ids of the rows that it cites. `turncredit audit results/paper.pdf --row ID` traces one to its episodes, settings and code, and works it out again.

#rows-cited

= The claims, and how we test them <claims>

An _episode_ is one attempt at a task. In each _turn_ the agent calls a tool or speaks. A call is a _read_ if it only fetches something, and a _write_ if it changes the
environment's state. The verifier compares the final state with the right one. _Success_ is its yes or no. _Support_, $S$, is the share of the wanted changes that were made; on BFCL, it is
the share of the user's requests that were met. A turn's _progress_ is what it adds to $S$.

#let trained-how = if replication [Directly] else if stand-in [By analogy, on stand-ins] else [Not tested]
#block(breakable: false, ruled(
  ([The paper claims that], [Tested], [Section]),
  (
    ([A. A graded reward, spread over all turns, trains better than a binary one.], trained-how, ref(<trained>, supplement: none)),
    ([B. Concentrating that reward on the turns with progress hurts, and the more so the fewer turns get any.], trained-how, [#ref(<pretrained>, supplement: none), #ref(<trained>, supplement: none)]),
    ([C. Concentrating it on random turns hurts just as much: coverage matters, and targeting does not.], trained-how, [#ref(<pretrained>, supplement: none), #ref(<trained>, supplement: none)]),
    ([D. Real verifiers see about one turn of a long chain, so #Vd is low.], [Directly], ref(<density>, supplement: none)),
    ([E. Targeting pays only above a high #Vd.], [Directly, in its synthetic task], ref(<boundary>, supplement: none)),
    ([F. The effect holds across families of large models.], if replication [Directly] else [Not tested], []),
  ),
))

*One comparison.* For each seed, a base policy samples one batch of episodes, in groups of one task. An episode's _advantage_ $A$ is its reward, normalised within its group.
An _arm_ is a rule for sharing $A$ among the episode's turns. Every arm makes one GRPO update @grpo of the same LoRA adapter @lora on that batch, and is then
evaluated on the same held-out tasks. So arms differ in their credit alone, and each contrast is a difference within a seed.

*The arms.* `uniform` gives every turn $A$. So does `binary`, with success in place of $S$ as the reward. The others split a budget of $abs(A)$: `all_turns` evenly, `per_turn` by
progress, `visible` over the turns that changed state, `all_calls` over those with a call, and `spike` on the one turn of most progress. A _shuffle_ puts another arm's values on random turns of the
same episode. It keeps the concentration and destroys the targeting. `uniform` spends more on long episodes than on short ones, and `all_turns` separates that from coverage.

#drawn("figure1")[One training episode, with the verifier's progress and each arm's credit.]

*Verdicts.* A predicted direction is _supported_ or _contradicted_ if the 95% paired $t$ interval lies wholly on one side of zero. Failing that, it is contradicted if the 90% interval is within a margin that was fixed beforehand.
A prediction of no difference is supported if the 90% interval is within the margin, and otherwise contradicted if the 95% interval excludes zero. The margin decides only in an experiment that could have shown a difference, since two arms that learn nothing are alike. A quantity is supported if
its interval is within the paper's range, and contradicted if it misses that range. All else is _inconclusive_, which is no evidence that an effect is absent. We give no tally of verdicts, since the rows are neither independent nor equally important.

= The paper's own numbers <published>

We judged the paper's results by the rules that judge ours (@forest). It publishes its retail scores seed by seed, so those intervals are recomputed. The others follow from its
estimates and $t$ statistics. This is a stricter reading than its own: its tests also treat tasks as replicates, and pairs of task and seed are not independent.

#let reading(id) = by-verdict(theirs(id), supported: [holds], inconclusive: [is not established], contradicted: [is contradicted])
On retail, in support, the advantage of the graded reward is #ours(theirs("table1/uniform_vs_binary")), which #reading("table1/uniform_vs_binary")\; graded at three levels it is #ours(theirs("table1/ternary_vs_binary")), which #reading("table1/ternary_vs_binary"). Both bear on claim A. The loss from concentration is
#ours(theirs("table1/per_turn_vs_uniform")), which #reading("table1/per_turn_vs_uniform")\; in success it is #ours(theirs("table7/per_turn_vs_uniform")), which #reading("table7/per_turn_vs_uniform")#if calc.abs(number(theirs("table7/per_turn_vs_uniform"), column: "ci_high")) < 1 / 1000 [, narrowly].
The shuffle differs from the targeted arm by #ours(theirs("table1/shuffled_vs_per_turn")), so their likeness #reading("table1/shuffled_vs_per_turn").
A wide interval refutes nothing. Those seeds could detect a loss from concentration of #value(theirs("table1/per_turn_vs_uniform"), column: "detectable_effect", digits: 3) or more.

On BFCL the paper has many more seeds. Pooled, `visible` − `uniform` is #ours(theirs("pooled/visible_vs_uniform")), which #reading("pooled/visible_vs_uniform").
But that contrast changes two things at once, and the paper's own breadth sweep separates them. The weight that `uniform` gives to long episodes accounts for
#ours(theirs("table8/all_turns_vs_uniform")). Concentration at an equal budget accounts for #ours(theirs("table8/visible_vs_all_turns")), which #reading("table8/visible_vs_all_turns").
The most concentrated arm, `spike`, differs from `all_turns` by #ours(theirs("table8/spike_vs_all_turns")), which #reading("table8/spike_vs_all_turns").

#rows-cited

#drawn("published_contrasts", width: 88%)[Every contrast that the paper reports. A grey band covers the effects that are too small for its seeds to detect reliably.] <forest>

= What verifiers see, and where real agents go wrong <density>

The paper defines $V_d = k slash C$. Here $k$ is the effective number of turns that show progress, and $C$ is the number of calls in a successful episode; both are medians. This needs no training, only episodes and a verifier.

#if has(logs("retail", "vd")) [
  We replayed public logs of the paper's models, and of a later release of one, through the official verifiers: #value(logs("retail", "vd"), column: "episodes", digits: 0) retail episodes of τ-bench @tau and τ²-bench#if has(logs("bfcl", "vd")) [, and
  #value(logs("bfcl", "vd"), column: "episodes", digits: 0) of BFCL]. They are a sample of convenience, and none is from the paper's own runs. Intervals resample tasks, and so hold for these models alone.
]
#if has("vd_retail") [
  On retail the median $k$ is #ours("k_median") and the median $C$ is #ours("chain_length"), so #Vd is #ours("vd_retail").
  #by-verdict("vd_retail", supported: [That is within the paper's range, so claim D holds for other episodes than its own.], contradicted: [That is outside the paper's range.], inconclusive: [That overlaps the edge of the paper's range.])
  The paper also says that $k = 1$ in #percent("k1_share", column: "paper") of its episodes with progress. We find #ours("k1_share").
  #if cell("k1_share", "verdict") == "contradicted" [That figure does not carry over: a task that needs several writes can show progress at each.]
]
#if has("vd_bfcl") [On BFCL, whose verifier looks after each of the user's requests, #Vd is #ours("vd_bfcl"), against the paper's #papers("vd_bfcl").]

#drawn("figure3")[(a) $k$ and $C$ on the benchmarks' own tasks. (b) In the synthetic task, credit on a fixed number of turns against credit on all. Bands are 95% intervals, and small points are seeds.]

A low #Vd says that most turns get no signal of their own. It does not say that those turns are the ones that need it. If an agent's reads are sound and its writes are not, then credit on the writes alone may lose little. @trained tests that.
#if has(logs("retail", "first_error_read")) [
  So we classed each failed episode by its first error that was never made good. On retail, that is a read in #percent(logs("retail", "first_error_read")) of the failures, a wrong write in
  #percent(logs("retail", "first_error_write")), and a write that never came in #percent(logs("retail", "first_error_missing_write")).
  #if has(logs("bfcl", "first_error_read")) [On BFCL the three shares are #percent(logs("bfcl", "first_error_read")), #percent(logs("bfcl", "first_error_write")) and #percent(logs("bfcl", "first_error_missing_write")).]
  The two benchmarks' classes are not comparable. The classifier was checked against
  a small model-labelled sample, and not against people's labels.
]

#rows-cited

= The synthetic boundary <boundary>

The paper's evidence for claim E is a toy. A small network picks one action on each turn, and only $C$ hidden turns count, each only if all before it were right. The verifier gives a share #Vd of those turns a signal of their own. The targeted arm uses these signals,
and the uniform arm spreads the return evenly.

#if has("exposure/chain/random/0") [
  The paper does not say which turns are exposed, so we tried three ways (@sweep). Targeting overtakes uniform credit at a #Vd of #ours(crossing("random")) with random turns, #ours(crossing("last")) with the last, and #ours(crossing("first")) with the first.
  The paper has #papers(crossing("random")).
  #if has(crossing("first"), column: "ci_high") and side(crossing("random"), from: number(crossing("first"), column: "ci_high")) == "above" [
    So the boundary is no function of #Vd alone. In a chain, an early turn gates all the later ones, and a signal there is worth more.
  ]

  #if has("crossover/chain_tuned/random/quarters", column: "learning_rate") [
    The paper says that GRPO, a mean baseline and plain REINFORCE agree once their effective learning rates are matched, and relies on its gradient clip to match them. In our toy that clip hardly ever binds.
    So we also gave each algorithm the rate with the best mean return of the two arms, on pilot seeds.
    #let tuned(condition) = {
      let id = crossing("random", condition: condition)
      if has(id) [at #ours(id)] else [at no #Vd]
    }
    With random turns exposed, targeting then overtakes uniform credit #tuned("chain_tuned") under GRPO, #tuned("baseline_tuned") under the baseline, and #tuned("reinforce_tuned") under REINFORCE.
  ]
  A crossover can agree with the paper's while the levels do not. Our uniform arm scores #value("exposure/chain/random/0", column: "against_mean"), and with no turn exposed our gap is #ours("exposure/chain/random/0"). The figure marks the paper's points.

  #drawn("figure4")[The #Vd sweep, as in the paper's Figure 4. Bands are 95% intervals, and small points are seeds.] <sweep>
] else [This run leaves the toy out.]

#rows-cited

= A pretrained model on BFCL's tasks <pretrained>

#if has-small [
  A model that is small enough to train on two processor cores earned no reward when we prompted it with these benchmarks' tools. So we fine-tuned SmolLM2 @smollm2 on the faultless reference solutions of some of BFCL's scenarios, in a
  short rendering without the tools' descriptions, and ran the comparison on other scenarios, with #value(small("bfcl_gain_support"), column: "seeds", digits: 0) seeds. Its errors are its own. Its scores are not leaderboard scores.
  #if run.pretrained != "" [This section quotes the committed run of the scale `small`.]

  On held-out tasks the base has support #value(small-base("sampled_support")) and success #value(small-base("sampled_success"))\; decoded greedily, it has #value(small-base("greedy_support")) and #value(small-base("greedy_success")).
  One update of `uniform` changes its support on fresh episodes of the update's own tasks by #ours(small("bfcl_own_tasks_gain_support"))#by-side(small("bfcl_own_tasks_gain_support"), above: [, so the update works], unclear: [, so even there we cannot show that it works], below: [, so the update does harm]).
  On held-out tasks the change is #ours(small("bfcl_gain_support")).
  #by-side(small("bfcl_gain_support"), unclear: [*With no clear gain to share out, this experiment cannot tell the arms apart.*])

  In success, `visible` − `uniform` is #ours(small("bfcl_per_turn")), where the paper has #papers(small("bfcl_per_turn")), and the shuffle differs from `visible` by #ours(small("shuffled_vs_per_turn_bfcl")).
  In support they are #ours(small("bfcl_per_turn_support")) and #ours(small("shuffled_vs_per_turn_bfcl_support")).
  #if number(small-base("sampled_success")) < 1 / 10 [Success is near its floor, so a seed's difference is an episode or two, and those intervals are rough.]
  Of the base's failures, #percent(small-base("first_error_read")) first go wrong where a read was due, and #percent(small-base("first_error_write")) at a write. All seeds share one fine-tuned model, so the intervals hold for that model alone.
] else [No pretrained stand-in has run in this study.]

#rows-cited

= Training, and its mechanism <trained>

#if run.has_population [
  To study why an arm wins, we need many policies, and control over their faults. Our _miniatures_ are Transformers of a few layers, trained from scratch to imitate a script that solves generated requests on the benchmarks' real tools. Each write needs a read before it.
  *Their mistakes are planted.* The script stops early, skips a look-up, or gives a read or a write a wrong argument. It does so in the shares, or _mix_, in which a model labelled those mistakes in public failures of the paper's own models.
  Some of each miniature's mistakes are habits, which greedy decoding makes too.
  #if has("mistakes/bfcl/skipped") [
    On BFCL, skips are #percent("mistakes/bfcl/skipped", column: "mix") of the mix and #percent("mistakes/bfcl/skipped") of the miniatures' own first mistakes; wrong writes are #percent("mistakes/bfcl/wrong_write", column: "mix") and #percent("mistakes/bfcl/wrong_write").
  ]

  Each contrast on retail rests on #value("per_turn_vs_uniform", column: "warm_starts", digits: 0) independently trained models, and on BFCL on #value("bfcl_per_turn", column: "warm_starts", digits: 0). The model is the unit of inference. Each experiment has the learning rate that gave the
  best mean gain over the arms, on other models and other tasks. No held-out request reads like one that was trained on.
] else [The appendix says which policy stands behind each experiment. Intervals are over the seeds of that one policy.]

== The paper's contrasts

#if has("uniform_vs_base") [
  On retail, one update of `uniform` changes held-out support by #ours("uniform_vs_base").
  The graded reward differs from the binary one by #ours("dense_vs_binary"), so claim A is #judged("dense_vs_binary"). `per_turn` − `uniform` is #ours("per_turn_vs_uniform"), so there claim B is #judged("per_turn_vs_uniform").
  The shuffle differs from `per_turn` by #ours("shuffled_vs_per_turn"), so claim C is #judged("shuffled_vs_per_turn").
  #if has("writes_vs_uniform") [From the paper's trial of reads against writes, we predicted that credit on the writes alone loses to `uniform`. The difference is #ours("writes_vs_uniform"), so that is #judged("writes_vs_uniform")#after-holm("writes_vs_uniform").]
]

#if has("bfcl_per_turn") [
  On BFCL's tools, one update of `uniform` changes success by #ours("bfcl_gain")#if has("bfcl_gain", column: "arm_greedy") [, and takes greedy success from #value("bfcl_gain", column: "base_greedy") to #value("bfcl_gain", column: "arm_greedy")]. `visible` − `uniform` is #ours("bfcl_per_turn"), which is #judged("bfcl_per_turn").
  #if has("cross_family") [In a second #if stand-in [architecture] else [family] it is #ours("cross_family"), which is #judged("cross_family").]
  The shuffle differs from `visible` by #ours("shuffled_vs_per_turn_bfcl"), so their likeness is #judged("shuffled_vs_per_turn_bfcl").
  #if has("breadth_spike") [Against `all_turns`, `spike` gives #ours("breadth_spike") and `visible` gives #ours("breadth_visible")\; the paper has #papers("breadth_spike") and #papers("breadth_visible").]
]

#if has("unplanted_gain") [
  We also trained miniatures on faultless demonstrations, and stopped early, so that their mistakes are their own. One update of `uniform` changes their success by #ours("unplanted_gain"), and `visible` − `uniform` is #ours("unplanted_per_turn").
  #if has("bfcl_gain") and number("unplanted_gain") < number("bfcl_gain") / 3 [
    *This goes against our stand-in.* One update corrects planted mistakes, and does little for those that a miniature makes by itself.
  ]
]

#drawn("figure6")[The contrasts on BFCL, as in the paper's Figure 6.]

== Is #Vd enough?

#if has(slope) [
  If #Vd alone decided the matter, two policies on the same tasks would show the same loss from concentration. We tested that with #value(slope, column: "warm_starts", digits: 0) further models. Their scripts make from none to all of their errors at the reads, where we count every mistake but a wrong write, at rates
  that keep the chance of a faultless episode the same. The tasks stay the same, and so by design do $k$ and $C$. Our prediction was that `visible`, which credits no read, would lose more as the errors moved to the reads.

  From one end to the other, `visible` − `uniform` changes by #ours(slope), so the prediction is #judged(slope) (@errors). With no error planted at a read the contrast is #ours("error_sweep/bfcl_per_turn/reads_0"), and with all of them there it is #ours("error_sweep/bfcl_per_turn/reads_100").
  We also predicted that there the shuffle would beat `visible`. It differs from it by #ours(at-reads), so that is #judged(at-reads).
  Real agents lie between the ends, with #percent("error_sweep/mix/bfcl") of their first mistakes at the reads on BFCL, and #percent("error_sweep/mix/retail") on retail.
  Over the whole range, `uniform`'s own gain changes by #ours("error_sweep/bfcl_gain/slope").
  #by-side(slope, below: [
    *So at one #Vd, the cost of concentration depends on where the policy errs.* Credit has to cover the errors, and #Vd does not say where they are. That agrees with the paper's account if its models err at their reads, and it marks a limit of that account if they do not.
    The errors here are ours, so this shows that the mechanism can matter, and not how much it does in a large model.
  ], unclear: [So we cannot show that the place of the errors matters.], above: [So the place of the errors matters, but not as we thought.])

  #drawn("error_sweep")[The contrasts as the errors move from the writes to the reads. Dashed lines mark the mixes of real agents. Bands are 95% intervals, and small points are models.] <errors>
] else [The error sweep, which asks this, has not run in this study.]

== Bias or variance?

#let scored(arm, column) = {
  let part(end) = value("fidelity/" + arm, column: column + end, digits: if column == "noise" { 1 } else { 2 })
  box[#part("") \[#part("_low"), #part("_high")\]]
}
#if has("fidelity/visible_shuffled", column: "cosine_high") and has("fidelity/all_turns", column: "cosine_low") and has("fidelity/visible", column: "cosine_high") [
  A miniature is cheap enough that the true gradient of its success can be estimated, on episodes apart from those that score the arms. An arm's bias is then the angle between its mean gradient and the true one. Its noise is the length of one batch's error over that of the mean.

  #if cell("fidelity/visible", "note") != "" [We leave out the models whose true gradient is itself lost in noise, by a rule that we chose after seeing such gradients.]
  The cosine with the true gradient is #scored("all_turns", "cosine") for `all_turns`, #scored("visible", "cosine") for `visible` and #scored("visible_shuffled", "cosine") for its shuffle. Their noise is #scored("all_turns", "noise"), #scored("visible", "noise") and
  #scored("visible_shuffled", "noise"). In expectation a shuffle equals `all_turns`, so it can add no bias of its own, and whatever it loses to that arm is variance, which a larger batch would shrink.
  #if number("fidelity/visible", column: "cosine_high") < number("fidelity/visible_shuffled", column: "cosine_low") [
    `visible` points further from the true gradient, and no batch would mend that. So where the two lose alike, *they do so for different reasons*.
  ] else if number("fidelity/visible", column: "cosine") < number("fidelity/visible_shuffled", column: "cosine") [
    `visible` seems to point further from the true gradient, which no batch would mend. But its interval overlaps its shuffle's, so this only suggests that the two lose for different reasons.
  ]

  Can such a score stand in for training? Over the built-in schemes and controls, the rank correlation of the predicted gain with the trained gain is #value("fidelity_ranks/all/predicted_gain", column: "spearman"). The appendix has every scheme.
] else [The comparison with the true gradient has not run in this study.]

#rows-cited

= What the paper leaves open <open>

#if has("concentration/turn_drop") [
  *An episode without progress* gives `per_turn` no turn to credit, and such episodes hold most of the negative advantages. In our main comparison they carry #percent("per_turn_vs_uniform", column: "no_progress_credit") of that arm's credit. We spread it evenly, which makes the arm
  far less concentrated than its name suggests. On the same batches, `per_turn` − `uniform` is #ours("concentration/turn_spread") under that rule, #ours("concentration/turn_last") with the credit on the last turn, and #ours("concentration/turn_drop") with it dropped.

  *The loss* can average over each turn's tokens, as ours does, or over all of a batch's. Only the first makes an equal budget mean the same whatever the turns' lengths. Under the second, the three rules give #ours("concentration/token_spread"), #ours("concentration/token_last") and #ours("concentration/token_drop").
  #for (loss, how) in (turn: [first], token: [second]) {
    for (rule, where) in (spread: [spread], last: [on the last turn], drop: [dropped]) {
      let id = "concentration/" + loss + "_" + rule
      if cell(id, "verdict") in ("supported", "contradicted") [Under the #how loss, with that credit #where, claim B is #judged(id)#after-holm(id). ]
    }
  }
]

#if has("bfcl_per_turn_paper_batch") [
  *The batch.* Our batches are larger than the paper's, and variance matters more in a small one. At the paper's size, `visible` − `uniform` on BFCL is #ours("bfcl_per_turn_paper_batch"), and the shuffle differs from `visible` by #ours("shuffled_vs_per_turn_bfcl_paper_batch").
]

*Precision.* The paper names none. Its models are published in bfloat16, whose rounding is known to disturb such training @fp16. A LoRA term is added to an output that is already rounded, and at the paper's learning rate much of the term is too small to survive that. What remains can look like
a KL divergence from the base. Each of our updates therefore records the share of its effect that its precision keeps. We suspect that this matters for the paper's models, and have not measured one.

#rows-cited

= Limits

#if not replication [The main limit is scale. Nothing here confirms or refutes a claim about the training of large models.]
#if run.has_population [The miniatures' mistakes are planted, in shares that a model labelled once in a small sample. A planted skip is nearly always refused by the tool, while a real one often ends in an accepted write, which `visible` would credit. A miniature's requests are far simpler than real ones.]
Every comparison is of one update, so nothing here says what longer training does. The intervals hold for these held-out tasks, and not for others. Among so many rows some verdicts will be wrong by chance, and the tables give Holm's adjustment.
Another processor rounds differently, and so trains other policies, which can change a narrow verdict.

*Departures.* We leave an overlong episode out of every arm, where the paper cuts it, since a cut can remove the write. The optimiser, the training tasks, the graded score on BFCL, the margins and the toy's network are our choices. The paper also tried to raise #Vd by giving the agent the target ids, and we did not.

*Compute.* The rows of Table 2 rest on #run.updates updates.#if run.has_population [ A miniature needs no GPU.] `turncredit audit` gives the machine and the time behind each number.

*Related work.* Per-turn credit has been drawn from repeated states @gigpo, similar states @proxmo, turn-level rewards @mtgrpo, a learnt decomposition of the return @rudder and a value function @gae; the usual baselines give every turn one value @rloo @drgrpo.
Recent work scores such signals without training: against exact advantages in tiny tasks @creditbench, against a reference policy's values @qval, or against replays of the episode @disputed. We both score and train, and so can ask whether the one predicts the other.
Our stress on intervals over few runs follows Agarwal et al. @precipice.

#text(size: 9pt, bibliography("references.bib", title: "References"))

#pagebreak()
#set heading(numbering: (..n) => if n.pos().len() > 1 { numbering("A", n.pos().last()) })
#counter(heading).update(0)
= Appendix

Tables with a number correspond to the paper's.

== Every prediction

#tabulated("table2", "Table 2")

#let noted = run.claims.filter(c => cell(c.id, "verdict") != "supported")
#text(size: 8pt, list(..noted.map(c => [#ident(c.id): #cell(c.id, "reason")])))

#if run.settings != () { text(size: 9pt)[#block(sticky: true)[*What was run.*] #list(..run.settings.map(((name, setting)) => [#raw(name): #setting.]))] }

== Registration

#if run.plan == none [No plan was registered for this scale, so every result is exploratory (\*).] else [
  Each claim's contrast, direction, metric, seeds, margin and settings are frozen in plan #raw(run.plan). A result is registered only if that was committed before its data were first made.
  #if run.exploratory == () [No result here departs from it.] else [
    Other results are exploratory, and marked \*. The column `plan_note` of each table says why; the commonest cause is “#run.exploratory.first()”.
  ]
  The plan's file lists each freeze and its departures from the one before. The records cannot show a run that was deleted before any plan was frozen.
]

== Seeds

#tabulated("table1", "Table 1")
#tabulated("table7", "Table 7")
#tabulated("replications", "Table A")

#if "leaderboard" in run.finished or "fidelity" in run.finished [
  == The field's schemes

  #if "leaderboard" in run.finished [
    A scheme that is told each turn's reward has more to go on than uniform credit has. So each is ranked among those that see as much, against that track's baseline, and at an equal KL from the base. All run under our one update, so a rank here is no rank of the published methods.
    #drawn("leaderboard", placement: none)[Each scheme against its baseline, and the three parts of that effect: episode weighting, coverage and targeting.]
  ]
  #if "fidelity" in run.finished { drawn("fidelity", placement: none)[Each scheme's gradient against the true one.] }
]

#if "oracle_sweep" in run.finished [
  == Raising #Vd with an oracle

  This repeats the toy's sweep on the language-model policy, and is exploratory. An oracle labels each of a task's right calls as made or missed, and the targeted arm is shown a share of those labels.
  With random labels shown, it overtakes `all_turns` at a share of #ours("oracle_sweep/all_turns/random/crossover"), and with all of them the gap is #gap("oracle_sweep/all_turns/random/1").
  #drawn("oracle_sweep", placement: none)[Targeted credit, as the oracle exposes more of the chain.]
]

== Further results

#tabulated("table8", "Table 8")
#drawn("figure7", placement: none)[The breadth sweep, as in the paper's Figure 7.]
#drawn("figure2", placement: none)[The contrasts on retail, as in the paper's Figure 2.]
#drawn("figure5", placement: none)[How often each base policy gets as far as an accepted write, and the shape of its episodes.]
#tabulated("table3", "Table 3")
#tabulated("table4", "Table 4")
#tabulated("table5", "Table 5")
#tabulated("table6", "Table 6")
#tabulated("chain_length", "Table B")
#tabulated("crossover", "Table C")
#tabulated("noise", "Table D")
#tabulated("other_arms", "Table E")
#tabulated("open_choices", "Table F")
#tabulated("paper_batch", "Table G")
#tabulated("bases", "Table H")
#tabulated("further", "Table I")
