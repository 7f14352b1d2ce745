# The default: telephone prompts in five languages, which stage 0 downloads. It takes a few minutes.

prepare: {script: local/demo.py, output: data/demo}

data:
  train: data/demo/train
  # There is one speaker for each language, so copies with other speeds, rooms, noise and codecs stand in for more.
  perturbed: {of: train, augment: 2}
  same_voices: data/demo/same_voices
  new_voices: {dir: data/demo/new_voices, optional: true}  # only Debian has these speakers
  es_train: {dir: data/demo/prompts_train, languages: es}
  es_test: {dir: data/demo/prompts_test, languages: es}

train: perturbed
test: [same_voices, new_voices]
folds: 3

recognisers:
  es: {train: es_train, held_out: es_test, pronunciations: letters, gaussians: 500}  # Kaldi trains it from a flat start
  en: {kind: bundled, name: en}
  multi: {kind: bundled, name: multi}
  network: {kind: bundled}

tokenizers:
  es_lattices: {recogniser: es, decoder: kaldi, search: {beam: 10, lattice_beam: 2}}
  en: {recogniser: en, counts: expected}
  multi: {recogniser: multi, counts: expected}
  en_talm: {recogniser: en, grammar: talm, grammar_weight: 2, insertion_penalty: -2}  # as tuned in conf/paper3.yaml
  network: {recogniser: network, counts: expected}

systems:
  prlm: {tokenizers: [es_lattices, en, multi, network], calibration: &no_offsets {offsets: false}}
  talm: {tokenizers: en_talm, calibration: *no_offsets}
  prlm_network: {tokenizers: network, calibration: *no_offsets}
  best:
    tokenizers: network
    scorer: lda
    pretrained_covariance: true
    train: [train, perturbed]
    calibration: *no_offsets

export: best
