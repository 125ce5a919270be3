#import "numbers.typ": *
#import "layout.typ": *
#import "findings.typ": *
#import "quoted.typ"

#set document(title: "Coverage, Not Targeting: a replication", date: none)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.1cm), numbering: "1")
#set text(size: 10pt, lang: "en", region: "GB")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.4em, below: 0.8em)
#show heading.where(level: 1): set text(size: 12.5pt)
#show raw: set text(size: 1.05em)
#show "V_d": Vd
#show figure.where(kind: table): set figure.caption(position: top)
#show figure: set block(above: 1.2em, below: 1.4em)
#show figure.caption: it => block(sticky: true, width: 100%, align(left, text(size: 8.5pt)[
  *#it.supplement #context it.counter.display(it.numbering).* #it.body
]))

#let only-miniatures = miniatures == described("policy") and miniatures != ()
#let all-tiny = described("policy").all(policy => policy in miniatures or "SmolLM2-135M" in policy)
#let shapes = miniatures.map(policy => policy.find(regex("\d+ layers? of width \d+"))).dedup()
#let size = if shapes == (quoted.miniature.shape,) [about #quoted.miniature.parameters parameters] else { shapes.join(" or ") }
#let trained = {
  let others = run.compared.filter(id => cell(id, "policy") not in miniatures).map(id => cell(id, "short_policy"))
  let tiny = [Transformers of #size#if planted [, in which we planted the kinds of mistake that real agents make]]
  (..if miniatures != () { (tiny,) }, ..others.dedup()).join([; ], last: [; and ], default: [no policy])
}
#let has-small = has(small("bfcl_gain_support"))

#align(center)[
  #text(size: 17pt, weight: "bold")[“Coverage, Not Targeting”: a replication#if only-miniatures [ in miniature]]

  Compiled by turncredit from a run at the scale #raw(run.scale)
  #if run.scale == "smoke" [\ *This scale only tests the workflow. Its policies are barely trained, and their numbers mean nothing.*]
]

#pad(x: 0.9cm, top: 0.4em)[
  #set text(size: 9.5pt)
  #align(center, strong[Abstract])

  Zhou, Jiang, Wu and Zhou @zhou report that a tool-using agent learns more when its final reward is spread over all
  of its turns than when it is concentrated on a few. Their explanation is that the verifier sees only a small share
  of the agent's calls, #Vd: only a _write_, a call that changes the state, moves the score. We rebuilt their protocol
  on the tools and verifiers of τ²-bench's retail domain and of BFCL, and trained #trained.
  #if replication [*The paper's authors were not contacted.*] else if all-tiny [
    *We ran no 8B model, nor any other of the paper's models, and the paper's authors were not contacted.*
  ] else [*Only stand-ins ran in the paper's experiments, and the paper's authors were not contacted.*]
  #if stand-in [Our stand-ins show how the mechanism can work, and are no evidence about large models.]

  #let stated(verdict) = in-a-row(judged(verdict, among: headlines).map(qualified))
  #if stated("supported") != none [*We agree with the paper* that #stated("supported").]
  #if stated("contradicted") != none [*We differ from the paper* in that #stated("contradicted").]
  #if lead-unclear != () [The lead of random turns is unclear in some other settings.]
  #if stated("supported") == none and stated("contradicted") == none [This run decides none of the paper's main claims.]

  #if "visible/final" in run-questions [
    The paper makes one update. *Over whole runs* of #run-length updates, #run-answer("visible/final"): on a scale of 0 to 1, the difference is
    #ours(whole("visible/final")), with its 95% interval.
  ]
  #if standing(slope) == "below" [At a fixed #Vd, concentration costs more when the policy errs at its look-ups than at its writes.]
  #if only-planted-learn [One update does little for tiny models with no planted mistakes, which limits what our stand-ins show.]
  Last, bfloat16 rounding erased most of one update of a 135M model, which a replication on GPUs should check for.
]

= The question

An agent that serves a customer may look up the user, then the order, then the product, and only then change the
order. A verifier scores the final state of the database. Reinforcement learning must turn that one score into credit
for each turn (@episode). Much recent work _targets_ the credit at the turns that mattered. The paper argues for
_coverage_: the verifier sees only the final change, every earlier call was needed too, and so credit that follows the
verifier starves most of the chain. It measures what the verifier sees as $V_d = k slash C$, where $k$ is the number
of turns that show progress and $C$ is the number of calls. It finds a #Vd of #papers("vd_retail") on the retail tasks of
τ²-bench @tau2 and of #papers("vd_bfcl") on the multi-turn tasks of the Berkeley Function Calling Leaderboard (BFCL) @bfcl, while in a synthetic task targeting pays only above
#quoted.paper.crossover.

#drawn("figure1", width: 84%)[
  The question, on one episode of our training batch. A shaded turn raised the verifier's score. The blue bars are the
  credit that each rule gives each turn.
] <episode>

The paper trains models of 4B to 14B parameters, and sums up its account in eight predictions. It speaks of released code, but
we found no address for that, so we worked from its text. We test those predictions (@results), and then ask what it leaves out: whether #Vd
alone decides the matter (@errors), what happens after the first update (@runs), and whether an update that small
survives rounding (@rounding). Our code is called turncredit, and a _scale_ is one of its named choices of models and sample sizes.

= The protocol <protocol>

An _episode_ is one attempt at a task. In each _turn_ the agent calls a tool or speaks. A call is a _read_ if it only
fetches something, and a _write_ if it changes the state. _Success_ is the verifier's yes or no. The _partial-credit
score_, which the paper calls support, is the share of the wanted changes that were made; on BFCL we take the share of
the user's requests that were met. In training on retail, as in the paper, that score also counts newly created fields. A turn's _progress_ is what it adds to that score. As in the paper, results are in
the partial-credit score on retail and in success on BFCL. Both run from 0 to 1.

For each seed, a _base_ policy samples one batch of episodes, several for each task. An episode's _advantage_ $A$ is its
reward, normalised among the episodes of its task. An _arm_ is a rule for sharing $A$ among the turns (@arms). Every arm
makes one GRPO update @grpo of the same LoRA adapter @lora on the same batch, with the optimiser Adam, and is then scored on the same held-out
tasks. So the arms differ only in their credit, and each contrast is a difference within a seed.

#tabled(
  ([Arm], [Name in the data], [Credit of a turn]),
  (
    ([_uniform_], ident("uniform"), [$A$ on every turn, as in ordinary GRPO. Long episodes therefore weigh more.]),
    ([_binary_], ident("binary"), [The same, but the reward is success. For all other arms it is the partial-credit score.]),
    ([_all turns_], ident("all_turns"), [$A$ split evenly over the turns. This arm and those below spend $abs(A)$ on each episode.]),
    ([_all calls_], ident("all_calls"), [$A$ split over the turns with a tool call.]),
    ([_writes only_], ident("visible"), [$A$ split over the turns that changed the state. It is the paper's targeted arm on BFCL.]),
    ([_per-turn_], ident("per_turn"), [$A$ split in proportion to progress. It is the paper's targeted arm on retail.]),
    ([_one turn_], ident("spike"), [$A$ on the turn with the most progress.]),
    ([_shuffled_], [#ident("shuffled"), \ #ident("visible_shuffled")],
      [The targeted arm's values, moved to random turns of the same episode. This keeps the concentration and removes the targeting.]),
  ),
  [The main arms.],
  columns: (auto, auto, 1fr),
  placement: none,
) <arms>

A verdict rests on a paired $t$ interval over #if has-population [independently trained models] else [seeds].
A predicted direction is _supported_ if the 95% interval is on the predicted side of zero. It is _contradicted_ if that
interval is on the other side, or if it includes zero and the 90% interval is within a margin, so that any effect is too
small to count. The margin is fixed for each experiment (@registration). A prediction of no difference is supported if the 90% interval is within the margin, and otherwise
contradicted if the 95% interval excludes zero. Two arms that learn nothing are also alike, so the margin counts only where uniform credit
clearly learns. For the experiments with a weak model or a thin signal, the main experiment must instead show both that learning and the gap. A quantity is supported if its interval is within the paper's range, and
contradicted if it is wholly outside. All else is _inconclusive_, which is no evidence that an effect is absent.
Verdicts are not adjusted for the number of tests, but we say where one of our contrasts would not survive Holm's adjustment
for the contrasts tested with it. We make no such adjustment in the synthetic task, the sweep of mistakes or the whole runs. Brackets hold 95% intervals, and a star marks a result that does not count as registered in advance. @registration says what was registered in advance.

= The paper's eight predictions <results>

@predictions sets our results beside those in the paper's own Table 2.
#if stand-in [The trained rows compare a stand-in with a large model, so their signs matter more than their sizes.]

#tabled(
  ([Prediction, and its verdict], [Test], [Paper], [Ours, with its 95% interval], [Verdict]),
  run.predictions.map(prediction => (
    [#prediction.text: #strong(verdict(prediction.verdict))],
    ..("label", "paper", "ours").map(key => prediction.parts.map(part => box(part.at(key))).join(linebreak())),
    prediction.parts.map(part => verdict(part.verdict)).join(linebreak()),
  )),
  [
    The paper's eight predictions, and what we observed. Differences are in held-out score after one update.
    “Mixed” means that a prediction's tests disagree, and “partly” that its other tests are inconclusive. “Real logs” are other people's public runs of real models. A star marks an exploratory row.
    #origin(run.claims.filter(id => id in run.compared).map(id => cell(id, "short_policy")).dedup(), "table2.csv")
  ],
  align: (left, left, right, left, left).map(side => side + top),
  placement: auto,
) <predictions>

#for (verdict, opening) in (
  supported: [*Where we agree.* As the paper predicts,],
  contradicted: [*Where we differ.* Against the paper's predictions,],
) {
  let item(id) = [#finding(id) (prediction #cell(id, "claim")#if fails-holm(id) [; not significant after Holm's adjustment])]
  if judged(verdict) != () [
    #block(sticky: true, below: 0.65em, opening)
    #list(..judged(verdict).map(id => [#item(id)#if id == judged(verdict).last() [.] else [;]]))
  ]
}

#let undecided = run.claims.filter(id => cell(id, "verdict") == "inconclusive")
#if undecided != () [
  *What stays open.* Of the #run.claims.len() tests, #undecided.len() #if undecided.len() == 1 [is] else [are] inconclusive.
  #if "shuffled_vs_per_turn" in undecided [In particular, #finding("shuffled_vs_per_turn").]
  #if run.scale == "laptop" [@limits says which verdicts change on a second set of models.]
]

= The policies, and where their mistakes come from <policies>

#if miniatures == () [
  We trained #trained. @what-ran says which policy stands behind each experiment. All seeds of an experiment share one
  base policy, so our intervals hold for that policy alone.
] else [
  Our _miniatures_ are Transformers of #size, small enough to train by the dozen on two processor cores. Each is
  trained from scratch to imitate a script. The script solves generated requests on the benchmarks' real tools, and the
  benchmarks' own verifiers grade it. Every write needs a read before it, and each tool, value or id is one token.
  A miniature stopped earlier in its training stands in for each of the paper's smaller models, and #second-family for
  its second family.
  #if has-population and has("per_turn_vs_uniform") and has("bfcl_per_turn") [
    The main contrasts rest on #units("per_turn_vs_uniform") on retail and #units("bfcl_per_turn") on BFCL, each trained independently.
  ]
  #if is-tuned [
    We chose the main learning rates on other models and other tasks, for the best mean gain of the compared arms, and not
    for any one of them. The paper's “thin signal” is its telecom domain. Ours is a batch of two episodes on one retail task.
  ]
]

#let mechanisms = (
  stopped: [Stops, or talks, where a call is due], skipped: [Skips a look-up and guesses],
  wrong_read: [Makes a wrong read], wrong_write: [Makes a wrong write],
)
#let mixed = ("retail", "bfcl").filter(benchmark => has("mistakes/" + benchmark + "/skipped"))
#if planted [
  *The miniatures' mistakes are planted.* The script goes wrong on purpose, in ways and shares that we estimated from real agents'
  logs. To do so, a language model labelled the first mistake in #quoted.labelled.retail retail failures and
  #quoted.labelled.bfcl BFCL failures, drawn from public logs of Qwen3 models and #quoted.paper.llama. It labelled them once, and no person
  checked the labels. We left out the #{ quoted.labelled.retail-other + quoted.labelled.bfcl-other } failures that had another cause, such as the simulated user.
  #if is-tuned [Each miniature also has habits: places in which a mistake is its likeliest action, so that an update has more to correct than sampling noise.]
  #if mixed != () [
    @mistakes compares the labelled shares with the mistakes that the trained miniatures make.

    #let name(benchmark) = if benchmark == "bfcl" [BFCL] else [Retail]
    #tabled(
      ([First mistake], ..mixed.map(b => ([#name(b): real agents], [#name(b): miniatures])).flatten()),
      mechanisms.pairs().map(((kind, words)) => (
        words, ..mixed.map(b => ("mix", "estimate").map(column => percent("mistakes/" + b + "/" + kind, column: column))),
      )),
      [
        The shares of first mistakes. Those of real agents are model-labelled, on a small sample. The miniatures' other
        failures are malformed turns, or have no mistake that we could find.
        #origin(mixed.map(b => cell("mistakes/" + b + "/skipped", "policy")).dedup(), "mistakes.csv")
      ],
    ) <mistakes>
  ]
]

#if has("unplanted_gain") [
  As a control, we trained miniatures on a faultless script for BFCL's tools, and stopped early, so that their mistakes are their own.
  They succeed on #percent("unplanted_gain", column: "against_mean") of their episodes. One update with uniform credit changes that by
  #ours("unplanted_gain")#if has("bfcl_gain") [, against #ours("bfcl_gain") for the miniatures with planted mistakes].
  #if is-tuned and has("bfcl_gain") [
    The control's learning rate is #cell("unplanted_gain", "learning_rate"), against #cell("bfcl_gain", "learning_rate") for the others. It was the lowest of three
    rates that we tried on pilot models, where the higher two gained less.
  ]
  #if only-planted-learn [
    *This counts against our stand-in.* One update makes planted mistakes rarer, largely by sharpening the policy (@one-update). It does little for those that a miniature
    makes by itself. Our contrasts therefore concern mistakes of the planted kind.
  ]
]

= What the verifier sees in real logs <density>

Measuring #Vd needs no training, only episodes and a verifier. On retail, $k$ is the effective number of turns with
progress: two equal rises of the score count as two, and a large rise with a small one as little more than one. On BFCL it is the number of turns that change the state. #Vd is the median $k$ of the episodes that have
one, divided by the median number of calls $C$ in the successful episodes.

#let each-log = ids("density/public_logs/").filter(id => id.ends-with("/vd") and id.split("/").len() == 5)
#let from-logs(id) = has(id) and cell(id, "source").starts-with("public_logs")
// A row's reason first places its interval. Any further sentences break the row down.
#let breakdown(id) = cell(id, "reason").split(". ").slice(1).join(". ")
#if each-log == () [This run measured no public logs.] else [
  We replayed #each-log.len() public logs of real models, from τ-bench @tau, τ²-bench and BFCL, through the official
  verifiers (@by-model). They are a sample of convenience, and none is from the paper's own runs. Our list leaves out a log in which the
  simulated user's private reasoning reached the agent.
  #let highest = each-log.filter(has).sorted(key: number).at(-1, default: none)
  #if highest != none [
    The highest #Vd of any log is #value(highest).
    #if each-log.all(id => has(id, column: "ci_high") and number(id, column: "ci_high") < quoted.paper.crossover) [
      *Every log's interval lies below the paper's crossover of #quoted.paper.crossover*, so we confirm that these verifiers see only part of the chain.
    ]
  ]

  #let beside(id, row, spec) = if has(id.slice(0, -2) + row) { spec(number(id.slice(0, -2) + row)) } else [–]
  #tabled(
    ([Model], [Log], [Episodes], [Successes], [$k$], [$k = 1$], [$C$], [#Vd \[95% interval\]]),
    each-log.sorted(key: id => cell(id, "benchmark") == "bfcl").map(id => (
      cell(id, "policy"), ident(id.split("/").slice(2, 4).join("/")), cell(id, "episodes"), cell(id, "successful"),
      beside(id, "k_median", k => fixed(k, 1)), beside(id, "k1_share", share => fixed(100 * share, 0) + "%"),
      beside(id, "calls", calls => fixed(calls, 1)), ours(id),
    )),
    [
      What the verifier sees in each public log. $k$ and $C$ are medians, “$k = 1$” is a share of the episodes that have a $k$, and intervals resample tasks.
      #aside[#ident("config/public_logs.yaml") credits the logs' publishers. Data: #ident("density.csv").]
    ],
    size: 8pt,
    inset: (x: 4pt, y: 2.5pt),
  ) <by-model>

  #if from-logs("vd_retail") [
    The rows of @predictions pool the logs of the paper's own models and of their later releases. We chose that rule
    after seeing the logs. On retail, the pooled #Vd is #ours("vd_retail"), which #against-range("vd_retail") the paper's
    range of #value("vd_retail", column: "paper_low") to #value("vd_retail", column: "paper_high"). #breakdown("vd_retail")
  ]
  #if from-logs("vd_bfcl") [
    On BFCL, the pooled #Vd is #ours("vd_bfcl"), and the paper has #papers("vd_bfcl"). #breakdown("vd_bfcl")
    The pooled $C$ comes from only #count(logs("bfcl", "vd"), "successful") successful episodes.
  ]
  #if has(logs("retail", "vd_ancestors")) and has(logs("bfcl", "vd_ancestors")) [
    If $C$ counts only the writes and the calls whose results they use, #Vd is #ours(logs("retail", "vd_ancestors")) on retail and
    #ours(logs("bfcl", "vd_ancestors")) on BFCL.
    #if number(logs("retail", "vd_ancestors")) > quoted.paper.ancestors-vd [By this count the paper's Table 6 has #quoted.paper.ancestors-vd on retail, so ours is higher.]
    The paper does not use this count on BFCL, because its median there is only one call. Our medians of $k$ and $C$ come from different
    episodes, so their ratio can exceed 1.
  ]

  #if from-logs("k1_share") [
    The paper also reports $k = 1$ in #percent("k1_share", column: "paper") of its retail episodes. We find it in
    #percent("k1_share") of those with progress#by-verdict("k1_share", contradicted: [, so *that figure does not carry over*]).
    #breakdown("k1_share")
    The paper gives this share in its text, and not in its Table 2. It gives no range, so we chose #percent("k1_share", column: "paper_low") to #percent("k1_share", column: "paper_high").
  ]
]

= One update <one-update>

== Concentration, and random turns

#if has("bfcl_per_turn") [
  *On BFCL,* one update with uniform credit #changes("bfcl_gain") held-out success (#ours("bfcl_gain"), from a base of
  #value("bfcl_gain", column: "against_mean")). _Writes only_ #versus("bfcl_per_turn") _uniform_ (#evidence("bfcl_per_turn")), as
  @bfcl-contrasts shows.
  _Shuffled_ #versus("bfcl_shuffled") _uniform_ (#evidence("bfcl_shuffled")).
  #if has("cross_family") [In #second-family, _writes only_ #versus("cross_family") _uniform_ (#evidence("cross_family")).]

  The paper finds the two concentrated arms alike. Here _shuffled_ #versus("shuffled_vs_per_turn_bfcl") _writes only_ (#evidence("shuffled_vs_per_turn_bfcl")).
  #if standing("shuffled_vs_per_turn_bfcl") == "above" and not fails-holm("shuffled_vs_per_turn_bfcl") [
    *So in this experiment it matters where the credit goes, and the verifier's choice is worse than chance.* One reading is that credit on the writes
    never corrects a read, while a shuffle credits every turn on average, and only adds noise.
  ]
  #if is-retested("shuffled_vs_per_turn_bfcl") [
    On a second set of models, _shuffled_ #versus(again("shuffled_vs_per_turn_bfcl")) _writes only_ (#evidence(again("shuffled_vs_per_turn_bfcl"), paper: false)).
  ]
  #if has-small-batch [
    Noise matters more in a small batch, and ours is larger than the paper's. With the paper's batch, _shuffled_
    #versus(small-batch) _writes only_ (#evidence(small-batch, paper: false)), and _writes only_
    #versus("bfcl_per_turn_paper_batch") _uniform_ (#evidence("bfcl_per_turn_paper_batch", paper: false)).
  ]
  #if has(lead-in-runs("one_update")) [On the models and seeds of @runs, _shuffled_ − _writes only_ is #ours(lead-in-runs("one_update")).]

  #drawn("figure6", width: 88%)[
    The contrasts on BFCL after one update, as in the paper's Figure 6. The paper ran its second family in three sets of seeds,
    and panel (b) divides our seeds alike.
  ] <bfcl-contrasts>
]

#if has("breadth_spike") [
  *At equal total credit,* the paper's loss shrinks as more turns get credit. In #second-family, our differences from _all turns_ are
  #ours("breadth_spike") for _one turn_, #ours("breadth_visible") for _writes only_, and #ours("breadth_all_calls") for _all calls_.
  #if has("length_weighting") [
    _Uniform_ differs from _all turns_ only in the weight that it gives to long episodes. Here _uniform_
    #versus("length_weighting") _all turns_ (#evidence("length_weighting")).
  ]
]

#if has("per_turn_vs_uniform") [
  *On retail,* one update with uniform credit #changes("uniform_vs_base") the held-out score (#ours("uniform_vs_base")), as
  @retail-contrasts shows. _Per-turn_ #versus("per_turn_vs_uniform") _uniform_ (#evidence("per_turn_vs_uniform")).
  #if standing("per_turn_vs_uniform") == "below" and has("per_turn_vs_uniform", column: "margin") and -number("per_turn_vs_uniform", column: "ci_low") < number("per_turn_vs_uniform", column: "margin") [
    That loss is small: its whole interval is within our margin of #value("per_turn_vs_uniform", column: "margin", digits: 3), so the same estimate with a slightly
    wider interval could be judged too small to count.
  ]
  #if has("per_turn_vs_all_turns") [At equal total credit, _per-turn_ #versus("per_turn_vs_all_turns") _all turns_ (#evidence("per_turn_vs_all_turns")).]
  #if is-retested("per_turn_vs_all_turns") [On a second set of models it #versus(again("per_turn_vs_all_turns")) _all turns_ (#evidence(again("per_turn_vs_all_turns"))).]
  #if has-small-batch and has("per_turn_vs_uniform_paper_batch") [
    With the paper's batch, _per-turn_ − _uniform_ is #ours("per_turn_vs_uniform_paper_batch")#if standing("per_turn_vs_uniform_paper_batch") == "alike" [, which includes zero and is too small to count].
  ]
  #if has("shuffled_vs_per_turn") [In the main experiment, _shuffled_ #versus("shuffled_vs_per_turn") _per-turn_ (#evidence("shuffled_vs_per_turn")).]
  #if has-small-batch and has("shuffled_vs_per_turn_paper_batch") [
    With the paper's batch, _shuffled_ #versus("shuffled_vs_per_turn_paper_batch") _per-turn_ (#evidence("shuffled_vs_per_turn_paper_batch", paper: false)).
  ]

  #if has("binary_vs_base") [
    The paper finds that the pass/fail reward harms the base policy. Here it #changes("binary_vs_base") the score
    (#evidence("binary_vs_base")), and _uniform_ #versus("dense_vs_binary") _binary_ (#evidence("dense_vs_binary")).
    #if standing("dense_vs_binary") != "above" and has("dense_vs_binary", column: "wilcoxon_p") and number("dense_vs_binary", column: "wilcoxon_p") < 1 / 20 [
      The paper's Wilcoxon test would call this difference of #value("dense_vs_binary", digits: 3) significant, and @published says why we do not rely on it.
    ]
    #let with-signal(arm) = {
      let shares = reported("groups_with_variance", experiment: cell("dense_vs_binary", "experiment"), arm: arm)
      if shares == () [(not measured)] else [#fixed(100 * shares.sum() / shares.len(), 0)%]
    }
    The paper explains its gap by tasks whose episodes all fail, and so teach nothing. A task teaches only if its episodes differ in reward.
    In the paper, #quoted.paper.groups-with-signal.binary of the tasks do so under _binary_ and #quoted.paper.groups-with-signal.uniform under _uniform_.
    Our shares are #with-signal("binary") and #with-signal("uniform").
  ]

  #drawn("figure2", width: 88%)[
    The contrasts on retail after one update, as in the paper's Figure 2. Ternary is _uniform_ with a reward of three levels.
  ] <retail-contrasts>
]

#let greedy(id) = [from #value(id, column: "base_greedy") to #value(id, column: "arm_greedy")]
#if has("bfcl_gain", column: "arm_greedy") and has("uniform_vs_base", column: "arm_greedy") [
  These scores are of sampled episodes, so an update can raise them by sharpening the policy alone. Under greedy decoding,
  uniform credit takes the score #greedy("bfcl_gain") on BFCL, and #greedy("uniform_vs_base") on retail.
  #if standing("uniform_vs_base") == "above" and number("uniform_vs_base", column: "arm_greedy") <= number("uniform_vs_base", column: "base_greedy") [
    So the gain on retail may be sharpening and nothing more.
  ]
]

#if not has("bfcl_per_turn") and not has("per_turn_vs_uniform") [This run has neither of the main contrasts.]

== Choices that the paper leaves open <open>

An episode without progress gives _per-turn_ no turn to credit, and the paper does not say what it does then. Nor does it
say whether its loss averages over each turn's tokens or over all of a batch's. By default we spread such an episode's
advantage evenly, which makes _per-turn_ more like _uniform_, and we average over each turn's tokens.
#let choices(row) = ids(row + "/t").filter(has)
#let how-many(row, kind) = [#choices(row).filter(id => standing(id) == kind).len() of #choices(row).len()]
#if has("concentration/turn_drop") [
  On retail, those episodes hold #percent("per_turn_vs_uniform", column: "no_progress_credit") of the credit of _per-turn_. If that credit is dropped, _per-turn_ − _uniform_
  becomes #evidence("concentration/turn_drop", paper: false), and _shuffled_
  #versus("targeting/turn_drop") _per-turn_ (#evidence("targeting/turn_drop", paper: false)). _Per-turn_ loses to _uniform_ under
  #how-many("concentration", "below") combinations of these choices (@more-contrasts).
]
#if has("dense/token_spread") [
  With the mean over all tokens, _uniform_ #versus("dense/token_spread") _binary_ (#evidence("dense/token_spread", paper: false)).
]

== Is #Vd enough? <errors>

#let at-reads = "error_sweep/shuffled_vs_per_turn_bfcl/reads_100"
A low #Vd says that most turns get no signal of their own. It does not say that those turns need one. If an agent's
reads are sound and its writes are not, then credit on the writes alone may lose nothing.
#if has(slope) [
  We tested this on BFCL's tools with further miniatures. We moved their planted mistakes from the writes to the reads,
  where “the reads” means every mistake but a wrong write. The tasks stay the same, and so by design do $k$ and $C$.
  The base's success is not held fixed: it is #value("error_sweep/bfcl_per_turn/reads_0", column: "base_success") at the first level and
  #value("error_sweep/bfcl_per_turn/reads_100", column: "base_success") at the last.
  We predicted that _writes only_ would lose more to _uniform_ as the mistakes moved.

  With no mistake planted at the reads, _writes only_ − _uniform_ is #ours("error_sweep/bfcl_per_turn/reads_0"), and with all of them there it
  is #ours("error_sweep/bfcl_per_turn/reads_100") (@error-sweep). The fitted change from end to end is #ours(slope).
  #(
    below: [
      *So at one #Vd, the cost of concentration depends on where the policy errs.* Credit has to cover the errors,
      and #Vd does not say where they are.
    ],
    above: [So the place of the errors matters, but in the direction opposite to our prediction.],
  ).at(standing(slope), default: [So we cannot show that the place of the errors matters.])
  #if has(at-reads, column: "verdict") [
    We also predicted that _shuffled_ would beat _writes only_ with all mistakes at the reads. The difference there is
    #ours(at-reads), so that prediction is #cell(at-reads, "verdict").
  ]
  #if has("error_sweep/mix/bfcl") [By our labels, real agents make #percent("error_sweep/mix/bfcl") of their first mistakes on BFCL at the reads.]
  #if has(logs("bfcl", "first_error_read")) [Replaying the pooled logs, we find that #percent(logs("bfcl", "first_error_read")) of their failures first go wrong where a read was due.]

  #drawn("error_sweep", width: 92%)[
    The contrasts after one update, as the planted mistakes move from the writes to the reads. Each level has its own models.
    Bands are 95% intervals, small points are models, and dashed lines mark the model-labelled shares of real agents.
  ] <error-sweep>
] else [The target `error_sweep` tests this, and has not run in this study.]

= Whole training runs <runs>

The paper stops after one update, since only then do all arms share their data, and it leaves longer training open. But
people who choose a rule train for longer, and an early loss might be made good.

#if not has-runs [The target `curves` tests this, and has not run in this study.] else [
  #let metric = if cell(whole("uniform/final"), "metric") == "success" [success] else [partial-credit score]
  #let arms = run.words.keys().filter(arm => whole(arm + "/final") in run.results)
  #let further = (
    per_user_turn: [_per user turn_ gives each turn the score earned during the same request of the user, less the group's mean],
    gigpo: [_GiGPO_ @gigpo adds an advantage among the turns that start from the same state],
    light_failures: [_light failures_ is uniform with less weight on failed episodes],
  ).pairs().filter(((arm, _)) => arm in arms)
  So we trained #arms.len() arms for #run-length updates each, with #count(whole("uniform/final"), "seeds") seeds. At every update, each arm samples
  a new batch from its own policy.
  #if run.scale == "laptop" [
    Each seed has its own miniature, one of those of the second architecture in @one-update. The tools are BFCL's, and a batch has the paper's size. Each arm has the best of the same three
    learning rates on two pilot models. That search is coarse, and a finer one might change the gaps.
  ]
  #if further != () [Some arms are not the paper's: #in-a-row(further.map(pair => pair.last())).]
  @curves shows the runs, and @curve-ends how they end. Uniform credit #changes(whole("uniform/final")) held-out #metric
  (#ours(whole("uniform/final"))), and ends at #value(whole("uniform/final"), column: "score").

  #drawn("curves")[Whole training runs. (a) Each arm's mean over the seeds, with its 95% interval as a band. (b) The paired differences at the end. Its marks are the key to the curves.] <curves>

  #let gap(arm, measure) = if has(whole(arm + "/" + measure)) { ours(whole(arm + "/" + measure)) } else [diverged]
  #tabled(
    ([Arm], [Rate], [Final score], [At the end], [At the end, greedy], [Mean over the run], [After one update]),
    arms.map(arm => (
      run.words.at(arm), cell(whole(arm + "/final"), "learning_rate"),
      value(whole(arm + "/final"), column: "score"), ..("final", "greedy", "area", "one_update").map(gap.with(arm)),
    )),
    [
      How the runs end. The last four columns are differences from uniform in held-out #metric, and for uniform itself
      differences from the base. The last column repeats the single update of @predictions, with its batch and rate. It uses other seeds, so it differs a little from that table.
      #origin(run.policies.curves, "curves_summary.csv")
    ],
    size: 7.5pt,
    inset: (x: 3pt, y: 3pt),
  ) <curve-ends>

  #let reply(id, ..words) = words.named().at(standing(whole(id)), default: [We cannot tell.])
  #let points(arm, against) = ids("curves/" + arm + "/").filter(id => has(id) and cell(id, "against") == against)
  #let course(arm) = [
    #emph(run.words.at(arm)) − _uniform_ is #gap(arm, "one_update") after a single update as in @one-update, and #gap(arm, "final") at the end of a run.
    Averaged over the run it is #gap(arm, "area"), and under greedy decoding it ends at #gap(arm, "greedy").
  ]
  #if "visible/final" in run-questions [
    *Does concentration's loss last? #reply("visible/final", below: [Yes.], above: [No, it turns into a gain.])*
    The difference #course("visible")
    #let peak = points("visible", "").sorted(key: number).last()
    #if number(peak) - number(whole("visible/final"), column: "score") > 1 / 20 [
      The mean score of _writes only_ peaks at #value(peak) after #count(peak, "update") updates and then falls, so a lower or decaying learning rate might narrow the final gap.
    ]
  ]

  #if "visible_shuffled/final" in run-questions [
    *Does the shuffle catch up? #reply("visible_shuffled/final", below: [Not within these runs.], above: [Yes, and it overtakes uniform.])*
    A shuffle gives every turn the same credit on average, so its noise might cancel over many updates.
    The difference #course("visible_shuffled")
    #let widest = points("visible_shuffled", "uniform").sorted(key: number).first()
    #if standing(whole("visible_shuffled/final")) == "below" and number(widest) < 3 / 2 * number(whole("visible_shuffled/final")) [
      The gap has narrowed from #value(widest, digits: 3) at update #count(widest, "update"), so a longer run might close it.
    ]
  ]

  #if has(lead-in-runs("one_update")) and has(lead-in-runs("final")) [
    We had not planned to compare the two concentrated arms here. _Shuffled_ − _writes only_ is #ours(lead-in-runs("one_update")) after the
    single update, and #ours(lead-in-runs("final")) at the end, where each arm has its own learning rate.
  ]

  #if "ranking" in run-questions [
    #let is-strong = side(whole("ranking")) == "above" and number(whole("ranking"), column: "ci_low") > 1 / 2
    *Does the ranking after one update predict the final one? #reply("ranking", above: if is-strong [Yes, on the whole.] else [Better than chance.], below: [No, it misleads.])*
    For each seed we ranked #cell(whole("ranking"), "arms").split().filter(arm => arm in arms).len() arms by their score after that single update, and by their final score.
    Spearman's correlation of the two rankings averages #ours(whole("ranking")), where 1 would be the same order.
    That interval holds for these arms, and another choice of arms could give another answer.
    #let early = ("visible", "visible_shuffled", "per_turn").map(arm => whole(arm + "/one_update"))
    #if early.all(has) and calc.max(..early.map(number)) - calc.min(..early.map(number)) < 1 / 100 [
      Much of the correlation comes from telling the three concentrated arms from the rest. Their own means after one update are almost equal, and do not foretell their final order.
    ]
  ]

  #let ending(kind) = arms.filter(arm => not has(whole(arm + "/final"), column: "verdict") and standing(whole(arm + "/final")) == kind)
  #let listed(kind) = ending(kind).map(arm => emph(run.words.at(arm))).join([, ], last: [ and ])
  #if ("above", "below", "unclear").any(kind => ending(kind) != ()) [
    We made no prediction for the other arms, and their intervals are not adjusted for their number.
    #if ending("above") != () [Runs of #listed("above") end above _uniform_#if ending("above").all(arm => standing(whole(arm + "/greedy")) != "above") [, though not clearly under greedy decoding].]
    #if ending("below") != () [Runs of #listed("below") end below _uniform_.]
    #if ending("unclear") != () [We cannot rank #listed("unclear") against _uniform_.]
  ]
]

= The synthetic task <boundary>

The paper's crossover comes from a toy, which is cheap to repeat. A small network picks one action on each
turn. Only $C$ hidden turns count, and in a _chain_ each counts only if all before it were right.

#let crossing(exposure, condition: "chain", grid: "quarters") = "crossover/" + condition + "/" + exposure + "/" + grid
#let crossover(id) = if has(id) { ours(id) } else [none]
#if has("exposure/chain/random/0") [
  *The crossover.* The verifier exposes a share #Vd of those turns, which the targeted arm then credits one by one.
  The paper has that arm overtake uniform credit at a #Vd of #papers(crossing("random")), and does not say which turns are exposed.
  We tried three ways (@sweep), and like the paper we interpolate between five values of #Vd. The crossover is #crossover(crossing("random")) with random turns exposed,
  #crossover(crossing("last")) with the last turns, and #crossover(crossing("first")) with the first.
  On all the values in the figure, the three crossovers are #("random", "last", "first").map(turns => crossover(crossing(turns, grid: "all"))).join([, ], last: [ and ]).
  #let is-early = cell(crossing("first"), "verdict") == "contradicted" and has(crossing("first"), column: "ci_high") and number(crossing("first"), column: "ci_high") < number(crossing("first"), column: "paper_low")
  #if is-early and has(crossing("random")) and cell(crossing("random"), "verdict") != "contradicted" [
    The interval for random turns overlaps the paper's range of #value(crossing("random"), column: "paper_low") to #value(crossing("random"), column: "paper_high"), which it found
    over several lengths of chain. The interval for the first turns lies below that range. *So the crossover depends on which turns the verifier sees, and not only on how many.*
    In a chain an early turn gates all the later ones, which may be why a signal there is worth more.
  ]
  The paper does not give this sweep's $C$, and we chose #cell("exposure/chain/random/0", "causal"). Our uniform arm then earns a return of #value("exposure/chain/random/0", column: "against_mean")#if has("exposure/causal_6/random/0") [ (#value("exposure/causal_6/random/0", column: "against_mean") with a $C$ of 6)], and the paper's earns #quoted.paper.toy-uniform.

  #drawn("figure4")[
    The synthetic sweep of #Vd, as in the paper's Figure 4. Bands are 95% intervals, and small points are seeds.
  ] <sweep>
]

// The points of the other sweep, without those in longer episodes. "negative" is a predicted loss of concentration.
#let points = ids("chain_length/").filter(id => not cell(id, "condition").starts-with("turns"))
#let settings(grpo, tuned, predicts: "negative") = points.filter(id => (
  cell(id, "predicts") == predicts and (cell(id, "algorithm") == "grpo") == grpo and cell(id, "condition").ends-with("_tuned") == tuned
))
#let with-verdict(found, verdict) = found.filter(id => cell(id, "verdict") == verdict).len()
#let wins(found) = with-verdict(found, "supported")
#let tally(found) = [#wins(found) of #found.len()]
#let by-at-most(found) = {
  let won = found.filter(id => cell(id, "verdict") == "supported")
  if won != () [, by at most #value(won.sorted(key: number).last(), digits: 3)]
}
#let mostly(found) = 2 * wins(found) > found.len()
#if settings(false, false) != () [
  *The algorithms.* A second sweep gives credit to a fixed budget of turns. (Our counts leave out its variants with longer episodes.) The paper reports that this beats uniform credit if the budget covers all
  $C$ turns. Under GRPO we can show that in #tally(settings(true, false, predicts: "positive")) such settings#by-at-most(settings(true, false, predicts: "positive")). Where the budget is too small, the paper has uniform credit win, under GRPO, a mean
  baseline and plain REINFORCE alike. It runs all three at one learning rate, and relies on its gradient clip to match their
  steps. With that rate and clip, uniform wins in #tally(settings(true, false)) such settings under GRPO, and in #tally(settings(false, false)) under the other two,
  where #with-verdict(settings(false, false), "inconclusive") are inconclusive and #with-verdict(settings(false, false), "contradicted") go the other way.
  #let in-full = cell(points.first(), "policy").ends-with(quoted.paper.toy-steps)
  #if in-full and mostly(settings(true, false)) and not mostly(settings(false, false)) [*So at the paper's own settings, we could not repeat its result on algorithms.*]
  #if settings(false, true) != () [
    A clip cannot enlarge a small step, so we also tuned a rate for each algorithm, on pilot seeds and for the mean
    return of both arms. Uniform then wins in #tally(settings(true, true)) settings under GRPO, and in #tally(settings(false, true)) under the other two.
    #if mostly(settings(false, true)) and mostly(settings(true, true)) [That agrees with the paper's wider claim, which is for matched effective rates.]
    #let covered = settings(true, true, predicts: "positive") + settings(false, true, predicts: "positive")
    Where the budget covers all $C$ turns, concentration wins in #tally(covered) tuned settings#by-at-most(covered), and loses in #with-verdict(covered, "contradicted").
  ]
  #let tuned(condition, algorithm) = {
    let id = crossing("random", condition: condition)
    if has(id) [the crossover under #algorithm is #ours(id)] else [there is no crossover under #algorithm]
  }
  #if crossing("random", condition: "chain_tuned") in run.results [
    At tuned rates and with random turns exposed, #in-a-row((tuned("chain_tuned")[GRPO], tuned("baseline_tuned")[the baseline], tuned("reinforce_tuned")[REINFORCE])). An interval with a missing end allows that there is no crossover.
    #if has(crossing("random")) and not has(crossing("random", condition: "chain_tuned")) [So in our toy the crossover also depends on the learning rate.]
  ]
]

#if not has("exposure/chain/random/0") and points == () [This run leaves the toy out.]

= A pretrained model <pretrained>

#let small-base(id) = run.pretrained + "base_policy/" + id
#if has-small [
  A pretrained model makes its own mistakes. #if "SmolLM2-135M" in cell(small("bfcl_gain_support"), "policy") [
    SmolLM2-135M @smollm2 is small enough to train on two cores, but earned no reward when we prompted it with BFCL's tools. So we fine-tuned it
  ] else [We fine-tuned #cell(small("bfcl_gain_support"), "policy").split(",").first()] on the faultless solutions of some of BFCL's scenarios, in
  a short rendering without the tools' descriptions, and ran the comparison on other scenarios. Its
  #count(small("bfcl_gain_support"), "seeds") seeds share that one model.
  #if run.pretrained != "" [This section quotes the committed run of the scale `small`.]

  The base has a held-out success of #value(small-base("sampled_success")), which cannot be compared with BFCL's leaderboard, and a partial-credit score of
  #value(small-base("sampled_support")). One update with uniform credit #changes(small("bfcl_own_tasks_gain_support")) the partial-credit score on the update's own
  tasks (#ours(small("bfcl_own_tasks_gain_support"))). On held-out tasks the change is #ours(small("bfcl_gain_support")).
  #by-side(small("bfcl_gain_support"), unclear: [*With no clear gain to share out, this experiment cannot rank the arms.*])
  In success, _writes only_ − _uniform_ is #ours(small("bfcl_per_turn")), and _shuffled_ − _writes only_ is
  #ours(small("shuffled_vs_per_turn_bfcl"))#if fails-holm(small("shuffled_vs_per_turn_bfcl")) [, which is not significant after Holm's adjustment].
  #if star(small("shuffled_vs_per_turn_bfcl"), "estimate") != none [That result has a star because #cell(small("shuffled_vs_per_turn_bfcl"), "plan_note").]
  #if number(small-base("sampled_success")) < 1 / 10 [Success is near its floor, so a single episode can decide a seed's difference.]
] else [No pretrained stand-in has run in this study.]

= Rounding <rounding>

#let measured = quoted.rounding
The paper names no numerical precision. Its models are published in bfloat16, whose rounding is known to disturb such
training @fp16. PEFT and vLLM add LoRA's term to a layer's output after that output has been rounded to 16 bits. One update at
the paper's learning rate can change the output by less than a rounding step, so much of the update can be lost.

We measured this apart from the runs above, on a CPU. We made one update of SmolLM2-135M at the paper's learning rate and LoRA rank, on
eight replies of 48 tokens with advantages of ±1. The _share kept_ is the slope of the update's effect on log-probabilities in 16 bits against its effect in
float32. *In bfloat16, PEFT kept #measured.bfloat16-kept of the update.* In float16, vLLM kept #measured.usual.plain of it, and less of a smaller update
(@kept). So arms with smaller updates lose more, which can bias a contrast between arms. Our remedy is float16 with a _dither_: every served
adapter gets 16 further random ranks, the same for all arms, which move each output by about one rounding step. Rounding
then keeps the update on average.

#tabled(
  ([Learning rate], [Kept by vLLM as it is], [Kept with the dither]),
  (half: [half the paper's], usual: [the paper's], double: [twice the paper's]).pairs().map(((dose, words)) => (
    [#measured.at(dose).rate, #words], measured.at(dose).plain, measured.at(dose).dithered,
  )),
  [
    The share of one update that survives float16. Each share is a single measurement, and none was made on a GPU or a larger model.
    #aside[SmolLM2-135M-Instruct on a CPU build of vLLM #measured.vllm, by #ident(measured.command).]
  ],
  columns: 3,
  placement: none,
) <kept>

In bfloat16, rounding alone gave a KL divergence from the base of #measured.bfloat16-kl. The paper reports #quoted.paper.retail-kl after its
retail updates. If it ran in bfloat16, that KL may be mostly rounding, but we do not know its precision and have
measured no model of its size.
#if reported("update_kept") != () [
  Each of our updates records its share kept, and a contrast is inconclusive if that clearly falls short. In this run's main experiments the lowest share is
  #fixed(calc.min(..reported("update_kept")), 2).
  #if only-miniatures and calc.min(..reported("update_kept")) == 1 [Those experiments ran in float32, so they do not test the remedy.]
]
#if has("concentration_bfloat16") [Repeated in bfloat16 with no remedy, _per-turn_ − _uniform_ is #ours("concentration_bfloat16").]

= The paper's own numbers <published>

#let reading(id) = [#ours(theirs(id)), which #by-verdict(
  theirs(id), supported: [holds], inconclusive: [is not established], contradicted: [is contradicted],
)]
#let claimed = ids(theirs("table1/")).filter(id => cell(id, "predicts") in ("positive", "negative"))
We judged the paper's results by the rules that judge ours (@their-contrasts). *On BFCL* it has more seeds than on retail. For Qwen3-8B, over
#count(theirs("bfcl/visible_vs_uniform"), "seeds") seeds, _writes only_ − _uniform_ is
#reading("bfcl/visible_vs_uniform"). For ToolACE-2-8B, over #count(theirs("pooled/visible_vs_uniform"), "seeds") seeds, it is
#reading("pooled/visible_vs_uniform"). That contrast changes two things at once, and the paper's own Table 8 separates them. Of a
difference of #ours(theirs("table8/visible_vs_uniform")) there, the weight that _uniform_ gives to long episodes accounts for
#ours(theirs("table8/all_turns_vs_uniform")). Concentration at equal total credit accounts for #reading("table8/visible_vs_all_turns").
The narrowest arm, _one turn_, differs from _all turns_ by #reading("table8/spike_vs_all_turns").

*On retail* it has #count(theirs("table1/per_turn_vs_uniform"), "seeds") seeds, whose scores it publishes. It claims #claimed.len() differences from its
Table 1, and a $t$ interval over seeds excludes zero for #claimed.filter(id => side(id) != "unclear").len() of them. _Uniform_ − _binary_ is #reading("table1/uniform_vs_binary") by
that rule. The paper's own tests do establish it: a bootstrap that resamples seeds and then tasks gives #quoted.paper.bootstrap,
and a one-sided Wilcoxon test over task–seed pairs gives #quoted.paper.wilcoxon. We prefer the $t$ interval because pairs that share a seed are not
independent, and a percentile bootstrap of so few seeds tends to be too narrow. _Per-turn_ − _uniform_ is #reading("table1/per_turn_vs_uniform"),
although #count(theirs("table1/per_turn_vs_uniform"), "seeds_agreeing") of the #count(theirs("table1/per_turn_vs_uniform"), "seeds") seeds have the predicted sign. In success, from the paper's rounded scores, it is
#reading("table7/per_turn_vs_uniform")#if calc.abs(number(theirs("table7/per_turn_vs_uniform"), column: "ci_high")) < 1 / 1000 [ narrowly].
A wide interval refutes nothing: those seeds could reliably detect only a loss of
#value(theirs("table1/per_turn_vs_uniform"), column: "detectable_effect", digits: 3) or more in the partial-credit score.

= Limits <limits>

#if not replication [*Scale.* Nothing here confirms or refutes a claim about the training of large models.]
#if miniatures != () [The miniatures' requests are far simpler than real ones, and have no simulated user.]
#if planted [
  Their mistakes are planted, and a planted skip differs from a real one. The tool nearly always refuses its guessed id, so _writes only_
  gives that turn no credit. In #quoted.labelled.accepted-skips of the #quoted.labelled.skips skips that were labelled in real logs, the tool accepted a write, which that arm would
  credit. We may therefore overstate what it loses.
]
#if "NeoX" in cell("cross_family", "policy") [Our second family differs from the first in architecture alone, which is a far weaker test than the paper's.]

#let either(values) = values.map(str).join(" or ")
#let departures = (
  "update.learning_rate": name => [
    our main learning rate is #either(our(name).map(rate => calc.round(rate / their(name).first(), digits: 1))) times the paper's],
  "sampling.temperature": name => [we sample at a temperature of #either(our(name)), not #either(their(name))],
  "rollouts.tasks": name => [a batch has #either(our(name)) tasks, not #either(their(name))],
  "evaluation.tasks": name => [we evaluate on #either(our(name)) tasks, not #either(their(name))],
).pairs().filter(((name, _)) => our(name).any(value => value not in their(name)))
*Departures.*
#if departures != () [Our settings differ from the paper's: #in-a-row(departures.map(((name, words)) => words(name))).]
#if has("per_turn_vs_uniform", column: "against_kl") [
  One uniform update on retail moves the policy by a KL divergence of #value("per_turn_vs_uniform", column: "against_kl", digits: 4), against the paper's #quoted.paper.retail-kl.
]
#if our("update.gradient_clip") != () [
  The paper's gradients reached the clip in every logged epoch, and ours reached it in the first epoch of
  #updates.map(update => update.at("gradient_norm_epoch1", default: "")).filter(norm => norm != "" and float(norm) > calc.min(..our("update.gradient_clip"))).len() of #updates.len() updates.
]
We leave an overlong episode out of every arm, since cutting it at the paper's limit could remove its write#if reported("overlong_episodes").all(count => count == 0) [ (this run had none)]. The optimiser,
the training tasks, the partial-credit score on BFCL and the margins are our choices. The toy's network is the paper's, with our choice of
activation and initialisation. We also chose the toy's per-turn signal, and the weights of its graded variant. The paper also raised #Vd in two ways, and found that targeting still did not win. We did not give the agent the
target ids#if "oracle_sweep" not in run.finished [, and this run has no sweep of oracle labels for the reads].

*Inference.* The intervals hold for our held-out tasks, and not for others. Among so many rows, some verdicts will be wrong by
chance. Another processor rounds differently and so trains other policies, which can change a narrow verdict.
#if run.scale == "laptop" [The scale `second_set` repeats @predictions on other miniatures, and its tables are committed beside ours.]
#let retested = run.claims.filter(id => id in run.compared and is-retested(id))
#if retested != () [
  Of the #retested.len() tests that involve training, #retested.filter(id => cell(id, "verdict") == cell(again(id), "verdict")).len() have the same verdict there.
  #let changed = retested.filter(id => id in findings and cell(id, "verdict") != cell(again(id), "verdict"))
  #if changed != () [In that set, #in-a-row(changed.map(id => [#findings.at(id)(again(id)) (#ours(again(id)), #cell(again(id), "verdict"))])).]
]

*Compute.* The main experiments took #updates.len() updates#if has-runs [, and the whole runs another
#{ run.words.len() * run-length * int(cell(whole("uniform/final"), "seeds")) }]. #if only-miniatures [A miniature needs no GPU.] `turncredit audit` gives the machine and
the time behind each number (@sources).

= Related work

Per-turn credit has been drawn from repeated states @gigpo, similar states @proxmo, turn-level rewards @mtgrpo, a learnt
decomposition of the return @rudder and a value function @gae. The usual baselines give every turn one value @rloo @drgrpo.
Recent work scores such signals without training: against exact advantages in tiny tasks @creditbench, against a reference
policy's values @qval, or against replays of the episode @disputed. Our stress on intervals over few runs follows Agarwal et al. @precipice.

= Conclusion

#let trained-results = if stand-in [Our stand-ins' results] else [Our results]
#let summed(verdict) = in-a-row(judged(verdict, among: headlines.filter(id => id in run.compared)).map(qualified))
#if from-logs("vd_retail") and cell("vd_retail", "verdict") == "supported" [
  Pooled over other people's logs of real models, #Vd on retail is as low as the paper found#if cell("vd_retail", "registration") == "exploratory" [, though we chose the pool after seeing the logs].
]
#if summed("supported") != none [#trained-results agree with the paper's that #summed("supported").]
#if summed("contradicted") != none [#if summed("supported") == none { trained-results } else [They] differ from the paper's in that #summed("contradicted").] #lead-caveat
#if summed("supported") == none and summed("contradicted") == none [Our training decides none of the paper's main predictions.]

#if run-questions != () [Over runs of #run-length updates, #in-a-row(run-questions.map(run-answer)).]
#if standing(slope) == "below" [In our miniatures on BFCL's tools, the cost of concentration depends on where the policy errs, so #Vd alone does not predict it.]
#if only-planted-learn [Our miniatures' results concern planted mistakes, since one update does little for the mistakes that they make by themselves.]

The paper's advice on method stands whatever the signs: compare a new credit rule with uniform credit and with its own
shuffle, on shared episodes. We would add the arm _all turns_, which separates coverage from the weight of long episodes, and a check that
the update survives rounding.
#if not replication [Whether the paper's results repeat in its own models remains open. The scale `paper` of our workflow is written for that test.]

#text(size: 8.5pt, bibliography("references.bib", title: "References"))

#pagebreak()
#include "appendix.typ"
