# A model like open14's `best`, from FLEURS. It needs espeak-ng.
#   ./run.sh --config conf/fleurs.yaml --corpus FOLDER
# FOLDER holds a locale such as de_de for each target, and for at least one other language. The others teach the phone
# recogniser, and teach the model to answer "unknown": the more of them, the better. They need only their train split.

prepare:
  script: local/fleurs.py
  output: data/fleurs
  options: {targets: "ar de en es et fa fr it ja nl ru sv tr zh"}

data:
  train: data/fleurs/train
  dev: data/fleurs/dev
  test: data/fleurs/test
  others_train: data/fleurs/others_train
  perturbed: {of: train, augment: 3}

train: train
# FLEURS names no speakers, so folds of train would share them. The back end learns from dev instead.
development: dev
test: test

recognisers:
  # Clips in languages that espeak-ng cannot read are left out of these, and listed.
  multi: {train: [train, others_train], held_out: dev, pronunciations: espeak, gaussians: 3000}
  multi_triphones: {kind: triphone, start: multi, transform: lda_mllt}
  network: {kind: network, teachers: [multi, multi_triphones]}

tokenizers:
  multi: {recogniser: multi, durations: true}
  network: {recogniser: network, counts: expected}

systems:
  prlm: {tokenizers: multi}
  best:
    tokenizers: network
    scorer: lda
    train: [train, perturbed]
    background: others_train
    calibration: {offsets: false, duration: false}

evaluate: [prlm, best]
export: best
