// Every number that a run measured goes through one of these.
#let run = json("run.json")

#let cell(id, column) = run.results.at(id, default: (cells: (:))).cells.at(column, default: "")
#let has(id, column: "estimate") = cell(id, column) != ""
#let number(id, column: "estimate") = float(cell(id, column))
#let ids(prefix) = run.results.keys().filter(id => id.starts-with(prefix))

// The appendix lists the rows that each section has cited.
#let citing(id, body) = [#metadata(id)<cited>#body]

#let fixed(x, digits) = {
  let scale = calc.pow(10, digits)
  let units = int(calc.round(calc.abs(x) * scale))
  let decimals = if digits > 0 { "." + str(scale + calc.rem(units, scale)).slice(1) }
  (if units > 0 and x < 0 { "−" } else { "" }) + str(calc.quo(units, scale)) + decimals
}

// A star marks an exploratory estimate.
#let star(id, column) = if column == "estimate" and cell(id, "registration") == "exploratory" { "*" }

#let value(id, column: "estimate", digits: 2) = if has(id, column: column) {
  citing(id, fixed(number(id, column: column), digits) + star(id, column))
} else [(not measured)]
#let count(id, column) = value(id, column: column, digits: 0)
#let percent(id, column: "estimate") = if has(id, column: column) {
  citing(id, fixed(100 * number(id, column: column), 0) + "%" + star(id, column))
} else [(not measured)]

// An estimate with its interval, and the paper's value for the same row.
#let ours(id) = if has(id) { citing(id, box(run.results.at(id).ours + star(id, "estimate"))) } else [(not measured)]
#let papers(id) = if id in run.results { run.results.at(id).paper } else [(not quoted)]

// Words that depend on a result are chosen by it. With no such result, there are none.
#let side(id) = {
  if not has(id, column: "ci_low") { return none }
  if number(id, column: "ci_low") > 0 { return "above" }
  if has(id, column: "ci_high") and number(id, column: "ci_high") < 0 { "below" } else { "unclear" }
}
#let by-side(id, ..words) = if side(id) != none { words.named().at(side(id), default: none) }
#let by-verdict(id, ..words) = words.named().at(cell(id, "verdict"), default: none)

// How a contrast's two arms stand. A verdict outranks the interval, since a flawed update decides nothing.
#let standing(id) = {
  let verdict = cell(id, "verdict")
  if verdict == "inconclusive" or side(id) == none { return "unclear" }
  if verdict == "supported" and cell(id, "predicts") == "no_difference" { return "alike" }
  if verdict == "contradicted" and side(id) == "unclear" { "alike" } else { side(id) }
}
#let versus(id) = (
  above: [beats], below: [loses to], alike: [does about as well as], unclear: [cannot be ranked against],
).at(standing(id))
#let changes(id) = (
  above: [raises], below: [lowers], alike: [hardly changes], unclear: [does not clearly change],
).at(standing(id))

#let fails-holm(id) = (
  has(id, column: "p_holm") and standing(id) in ("above", "below") and number(id, column: "p_holm") >= 1 / 20
)
// The evidence for a comparison, to stand in brackets after it.
#let evidence(id, paper: true) = {
  ours(id)
  if fails-holm(id) [, not significant after Holm's adjustment]
  if paper and has(id, column: "paper") [; the paper has #papers(id)]
}

// What this run trained.
#let described(column) = run.compared.map(id => cell(id, column)).dedup()
#let replication = "replication" in described("evidence")
#let stand-in = "stand-in" in described("evidence")
#let miniatures = described("policy").filter(policy => policy.starts-with("miniature"))
#let planted = "mix" in described("errors_at") and described("short_policy").any(p => "with planted" in p)
#let has-population = described("per_warm_start").any(models => models != "")
#let is-tuned = run.scale in ("laptop", "second_set")  // on pilot models
#let units(id) = if has(id, column: "per_warm_start") [#count(id, "warm_starts") models] else [#count(id, "seeds") seeds]

// The main experiments' updates, from training.csv, which lists one again for each experiment that shares it.
#let updates = run.updates.dedup(key: update => ("policy", "seed", "arm", "kl").map(column => update.at(column, default: "")))
// One column of training.csv.
#let reported(column, ..wanted) = (
  run.updates.filter(update => wanted.named().pairs().all(((key, value)) => update.at(key) == value))
    .map(update => update.at(column, default: "")).filter(cell => cell != "").map(float)
)

// A setting's values in the main experiments on the two benchmarks, here and in the paper.
#let setting(name, columns) = columns.map(column => cell("table5/" + name, column)).filter(cell => cell != "").map(float).dedup()
#let our(name) = setting(name, ("tau2", "bfcl"))
#let their(name) = setting(name, ("paper_tau2", "paper_bfcl"))

// The ids of rows in other tables than Table 2's.
#let logs(benchmark, row) = "density/public_logs/" + benchmark + "/" + row
#let theirs(id) = "published_contrasts/" + id
#let small(id) = run.pretrained + "table2_details/" + id
#let again(id) = "reference/second_set/table2_details/" + id
#let whole(id) = "curves_summary/" + id
