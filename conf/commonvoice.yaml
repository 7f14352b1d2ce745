# A model like open14's `best`, from Mozilla Common Voice. It needs espeak-ng.
#   ./run.sh --config conf/commonvoice.yaml --corpus FOLDER
# FOLDER holds one unpacked download for each target, and for at least one other language. The others teach the phone
# recogniser, and teach the model to answer "unknown": the more of them, the better.

prepare:
  script: local/commonvoice.py
  output: data/commonvoice
  options: {targets: "ar de en es et fa fr it ja nl ru sv tr zh"}

data:
  train: data/commonvoice/train
  dev: data/commonvoice/dev
  test: data/commonvoice/test
  others_train: data/commonvoice/others_train
  perturbed: {of: [train, dev], augment: 3}

train: [train, dev]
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
    train: [train, dev, perturbed]
    background: others_train
    calibration: {offsets: false, duration: false}

evaluate: [prlm, best]
export: best
