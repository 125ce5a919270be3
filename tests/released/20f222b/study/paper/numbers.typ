// Every measured number in the report goes through one of these.
#let run = json("run.json")

#let colours = (supported: rgb("#0072B2"), contradicted: rgb("#B34700"))
#let verdict(word) = text(fill: colours.at(word.trim("*"), default: black), word)

// In a box, so that an id is never broken, and can be copied.
#let ident(id) = box(text(font: "DejaVu Sans Mono", size: 0.7em, fill: luma(80), id))

#let cell(id, column) = run.results.at(id, default: (cells: (:))).cells.at(column, default: "")
#let has(id, column: "estimate") = cell(id, column) != ""
#let number(id, column: "estimate") = float(cell(id, column))

// A section ends with the ids of the rows that it has cited.
#let cited = state("cited", ())
#let citing(id, body) = cited.update(ids => ids + (id,)) + body
#let rows-cited = context if cited.get() != () {
  block(par(justify: false, leading: 0.4em, text(size: 9pt, fill: luma(80))[
    Rows: #cited.get().dedup().map(ident).join(", ")
  ]))
} + cited.update(())

#let fixed(x, digits, signed) = {
  let scale = calc.pow(10, digits)
  let units = int(calc.round(calc.abs(x) * scale))
  let decimals = if digits > 0 { "." + str(scale + calc.rem(units, scale)).slice(1) }
  let sign = if units == 0 { "" } else if x < 0 { "−" } else if signed { "+" } else { "" }
  sign + str(calc.quo(units, scale)) + decimals
}

// A star marks an exploratory estimate.
#let star(id, column) = if column.starts-with("estimate") and cell(id, "registration") == "exploratory" { "*" }

#let value(id, column: "estimate", digits: 2, signed: false) = if has(id, column: column) {
  citing(id, fixed(number(id, column: column), digits, signed) + star(id, column))
} else [(not measured)]
#let gap(id, column: "estimate") = value(id, column: column, digits: 3, signed: true)
#let percent(id, column: "estimate") = if has(id, column: column) {
  citing(id, fixed(100 * number(id, column: column), 0, false) + "%" + star(id, column))
} else [(not measured)]

// An estimate with its interval.
#let ours(id) = if has(id) {
  citing(id, box(run.results.at(id).ours + star(id, "estimate")))
} else if id.starts-with("crossover/") and id in run.results [never] else [(not measured)]
#let papers(id) = if id in run.results { run.results.at(id).paper } else [(not quoted)]

// Words that depend on a result are chosen by it. With no such result, there are none.
#let side(id, from: 0) = if not has(id, column: "ci_low") { none } else if (
  number(id, column: "ci_low") > from
) { "above" } else if has(id, column: "ci_high") and number(id, column: "ci_high") < from {
  "below"
} else { "unclear" }
#let by-side(id, from: 0, ..words) = if side(id, from: from) != none {
  words.named().at(side(id, from: from), default: none)
}
#let by-verdict(id, ..words) = words.named().at(cell(id, "verdict"), default: none)
#let judged(id) = if has(id, column: "verdict") { verdict(cell(id, "verdict")) } else [without a verdict]

#let after-holm(id) = if has(id, column: "p_holm") and side(id) in ("above", "below") {
  if number(id, column: "p_holm") < 1 / 20 [, even after Holm's adjustment] else [, though not after Holm's adjustment]
}

#let by-source(id) = [
  #gap(id, column: "estimate_even") with errors planted evenly, #gap(id, column: "estimate_writes") with errors planted at
  the writes, and #gap(id, column: "estimate_natural") with natural ones]

// The mean of a column over the rows whose ids start so.
#let mean-of(start, column) = {
  let ids = run.results.keys().filter(id => id.starts-with(start) and has(id, column: column))
  if ids != () { ids.map(id => number(id, column: column)).sum() / ids.len() }
}

#let caption(label, body, origin) = block(sticky: true, below: 0.6em, text(size: 9pt)[
  *#label.* #body #text(fill: luma(80), size: 8pt, origin)
])

#let ruled(header, rows, size: 9pt, ..options) = {
  set par(justify: false)
  set text(size: size, hyphenate: false)
  table(
    columns: (1fr, ..(auto,) * (header.len() - 1)),
    inset: (x: if header.len() > 8 { 4pt } else { 5pt }, y: 3pt),
    stroke: none,
    fill: (_, y) => if y > 0 and calc.even(y) { luma(246) },
    ..options,
    table.hline(stroke: 0.7pt),
    table.header(..header.map(strong)),
    table.hline(stroke: 0.4pt),
    ..rows.flatten(),
    table.hline(stroke: 0.7pt),
  )
}

// One of the run's tables, if it has any rows.
#let tabulated(name, label) = {
  let shown = run.tables.at(name)
  let set-cell((column, value)) = {
    if column == "id" { text(size: 1.2em, ident(value)) }
    else if column == "Verdict" { verdict(value) }
    else if column.contains("interval") { box(value) }
    else { value }
  }
  let rows = shown.rows.map(row => shown.header.zip(row).map(set-cell))
  if rows != () {
    block(breakable: rows.len() > 24, above: 1.4em, below: 1.4em, width: 100%, {
      caption(label, shown.caption, shown.origin)
      ruled(shown.header, rows, size: if shown.header.len() > 6 { 7.5pt } else { 8.5pt })
    })
  }
}

#let drawn(name, body, width: 100%, placement: auto) = figure(
  image(name + ".pdf", width: width),
  caption: [#body #ident(name + ".csv")],
  placement: placement,
)
