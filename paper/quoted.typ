// Figures that no run makes, and that are therefore not in run.json.

// From the paper: Sections 3, 5 and 6, and Appendices B to D.
#let paper = (
  wilcoxon: [$p = 0.003$],
  bootstrap: [\[+0.009, +0.149\]],
  retail-kl: [0.0005 to 0.0011],
  crossover: 0.8,
  ancestors-vd: 0.167,
  toy-steps: " 400 steps",
  toy-uniform: [0.53],
  groups-with-signal: (binary: [65%], uniform: [90%]),
  llama: [Llama-3.1-8B],
)

// The miniatures of the shipped scales, as training/imitation.py builds them.
#let miniature = (shape: "2 layers of width 64", parameters: [90,000])

// Counted in config/mistake_labels/.
#let labelled = (retail: 71, bfcl: 60, retail-other: 19, bfcl-other: 9, skips: 38, accepted-skips: 22)

// Printed by `pytest -s tests/training/test_update_smollm2.py`, on a CPU.
#let rounding = (
  command: "pytest -s tests/training/test_update_smollm2.py",
  vllm: [0.32],
  // The learning rate, and the share that vLLM keeps in float16 without the dither and with it.
  half: (rate: [2.5e-5], plain: [0.45], dithered: [0.94]),
  usual: (rate: [5e-5], plain: [0.67], dithered: [0.98]),
  double: (rate: [1e-4], plain: [0.86], dithered: [0.99]),
  bfloat16-kept: [about a tenth],
  bfloat16-kl: [about 0.003],
)
