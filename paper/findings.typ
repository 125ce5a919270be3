// The main findings. Each sentence takes its verb from its row, so it is true under any verdict.
#import "numbers.typ": *
#import "layout.typ": Vd

#let second-family = if "NeoX" in cell("cross_family", "policy") [a second architecture] else [a second family of models]

#let source-of(id) = (
  public_logs: [public logs of real models], references: [the benchmark's gold calls],
).at(cell(id, "source").split("/").first(), default: [our own episodes])
#let against-range(id) = by-verdict(
  id, supported: [is within], contradicted: [is outside], inconclusive: [is neither clearly inside nor clearly outside],
)

#let findings = (
  bfcl_per_turn: id => [on BFCL, crediting only the turns that write #versus(id) uniform credit],
  cross_family: id => [in #second-family, crediting only the writes #versus(id) uniform credit],
  per_turn_vs_uniform: id => [on retail, crediting only the turns that raise the score #versus(id) uniform credit],
  breadth_step_all_calls: id => [at equal total credit, crediting every call #versus(id) crediting only the writes],
  breadth_step_visible: id => [at equal total credit, crediting the writes #versus(id) crediting one turn],
  vd_retail: id => [in #source-of(id), #Vd on retail #against-range(id) the paper's range],
  dense_vs_binary: id => [on retail, a partial-credit reward #versus(id) a pass/fail reward],
  shuffled_vs_per_turn_bfcl: id => [on BFCL, credit on random turns #versus(id) the same credit on the writes],
  shuffled_vs_per_turn: id => [on retail, credit on random turns #versus(id) the same credit on the turns that raise the score],
  per_turn_vs_uniform_smaller: id => [in a less capable retail model, per-turn credit #versus(id) uniform credit],
  k1_share: id => [
    in #source-of(id), a retail episode's progress comes on a single turn #percent(id) of the time, where the paper
    has #percent(id, column: "paper")],
  vd_bfcl: id => [in #source-of(id), #Vd on BFCL #against-range(id) the paper's range],
  floor_null: id => [in a model that rarely succeeds, per-turn credit #versus(id) uniform credit],
  thin_signal_null: id => [with a thin signal, per-turn credit #versus(id) uniform credit],
)
#let headlines = ("bfcl_per_turn", "per_turn_vs_uniform", "vd_retail", "dense_vs_binary", "shuffled_vs_per_turn_bfcl")

#let finding(id) = citing(id, findings.at(id)(id))
// A finding for a summary, without its numbers and with what weakens it.
#let qualified(id) = {
  finding(id)
  let fails-if-weaker = id == "per_turn_vs_uniform" and standing(id) == "below" and standing(id + "_smaller") == "alike"
  let caveats = (..if fails-if-weaker { ([in a weaker model],) }, ..if fails-holm(id) { ([after adjusting for the number of tests],) })
  if caveats != () [ (though not #caveats.join[, nor ])]
  if cell(id, "registration") == "exploratory" [ (a test that we did not register)]
}
#let judged(verdict, among: findings.keys()) = among.filter(id => cell(id, "verdict") == verdict)
#let in-a-row(clauses) = clauses.join([; ], last: [; and ])

// Whether one update corrects planted mistakes, and does far less for a miniature's own.
#let only-planted-learn = (
  standing("bfcl_gain") == "above" and has("unplanted_gain", column: "ci_high")
    and number("unplanted_gain", column: "ci_high") < number("bfcl_gain") / 3
)

// The shuffle's lead on BFCL, where it was also tested with the paper's smaller batch.
#let small-batch = "shuffled_vs_per_turn_bfcl_paper_batch"
#let has-small-batch = has(small-batch) and has("table5/rollouts.tasks", column: "bfcl") and (
  number("table5/rollouts.tasks", column: "bfcl") > their("rollouts.tasks").first()
)
#let lead-in-runs(measure) = whole("visible_shuffled/" + measure + "/visible")
#let shuffle-leads = standing("shuffled_vs_per_turn_bfcl") == "above"
// The committed run of `second_set` is the scale `laptop` again, on other miniatures.
#let is-retested(id) = run.scale == "laptop" and has(id) and has(again(id))
#let lead-repeats = shuffle-leads and is-retested("shuffled_vs_per_turn_bfcl") and standing(again("shuffled_vs_per_turn_bfcl")) == "above"
// The settings in which that lead was measured again, and is not shown.
#let lead-unclear = {
  let places = ()
  if shuffle-leads and has-small-batch and standing(small-batch) != "above" { places.push[with the paper's smaller batch] }
  if shuffle-leads and side(lead-in-runs("one_update")) in ("unclear", "below") { places.push[in the models that we also trained for longer] }
  places
}
#let lead-caveat = {
  if lead-repeats [The lead of random turns on BFCL repeats on a second set of models#if fails-holm(again("shuffled_vs_per_turn_bfcl")) [, though not after Holm's adjustment]. ]
  if lead-unclear != () [One update shows no clear lead#if not lead-repeats [ of random turns on BFCL] #lead-unclear.join[, or ].]
}

#let slope = "error_sweep/bfcl_per_turn/slope"

// The three questions about whole runs, each with its answer as a clause.
#let has-runs = has(whole("uniform/final"))
#let run-length = calc.max(0, ..ids("curves/uniform/").map(id => int(cell(id, "update"))))
#let run-answers = (
  "visible/final": (
    below: [crediting only the writes still loses to uniform credit],
    above: [crediting only the writes ends above uniform credit],
    unclear: [we cannot tell whether crediting only the writes ends below uniform credit],
  ),
  "visible_shuffled/final": (
    below: [credit on random turns does not catch up with uniform credit],
    above: [credit on random turns overtakes uniform credit],
    unclear: [we cannot tell whether credit on random turns catches up with uniform credit],
  ),
  "ranking": (
    above: [the credit rules' ranking after one update correlates with their final ranking],
    below: [the credit rules' ranking after one update runs against their final ranking],
    unclear: [we cannot show that the credit rules' ranking after one update predicts their final ranking],
  ),
)
#let run-questions = run-answers.keys().filter(id => has(whole(id)))
#let run-answer(id) = run-answers.at(id).at(standing(whole(id)), default: run-answers.at(id).unclear)
