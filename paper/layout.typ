// Tables and figures. Each caption ends with the scale and the policies behind its numbers.
#import "numbers.typ": fails-holm, run

#let Vd = $V_d$
#let colours = (supported: rgb("#0072B2"), contradicted: rgb("#B34700"))
#let verdict(word) = text(fill: colours.at(word.trim("*"), default: black), word)

// In a box, so that an id is never broken, and can be copied.
#let ident(id) = box(text(font: "DejaVu Sans Mono", size: 0.75em, fill: luma(70), id))
#let aside(body) = text(fill: luma(70), body)
#let origin(policies, file) = aside[
  Scale #raw(run.scale)#if policies != () [: #policies.join("; ")]. Data: #ident(file).
]

#let ruled(header, rows, size: 8.5pt, ..options) = {
  set par(justify: false)
  set text(size: size, hyphenate: false)
  table(
    columns: (1fr, ..(auto,) * (header.len() - 1)),
    align: left + top,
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

#let tabled(header, rows, caption, placement: bottom, ..options) = figure(
  ruled(header, rows, ..options), kind: table, caption: caption, placement: placement,
)

#let drawn(name, caption, width: 100%, placement: bottom) = figure(
  image(name + ".pdf", width: width),
  caption: [#caption #if name in run.policies { origin(run.policies.at(name), name + ".csv") }],
  placement: placement,
)

// One of the tables that the run laid out, after the sentence that mentions it. With no rows, neither appears.
#let tabulated(name, sentence) = {
  let shown = run.tables.at(name)
  let set-cell(id, (column, value)) = {
    if column == "id" { text(size: 1.1em, ident(value)) }
    else if column == "Verdict" { box[#verdict(value)#if fails-holm(id) [†]] }
    else if column.contains("interval") { box(value) }
    else { value }
  }
  let rows = shown.rows.map(row => shown.header.zip(row).map(set-cell.with(row.first())))
  if rows == () { return }
  let target = label("table-" + name)
  block(sticky: true)[#ref(target) #sentence]
  show figure: set block(breakable: rows.len() > 21)
  let size = if shown.header.len() > 6 { 7.5pt } else { 8pt }
  [#tabled(shown.header, rows, [#shown.caption #aside(shown.footnote)], placement: none, size: size)#target]
}
