# A model like `world`, from Mozilla Common Voice. It needs espeak-ng.
#   utils/setup.sh training && ./run.sh --config conf/commonvoice.yaml --corpus FOLDER
# FOLDER holds one unpacked download for each language. The model gets every language that is there.

prepare: {script: local/commonvoice.py, output: data/commonvoice}

data:
  train: data/commonvoice/train
  dev: data/commonvoice/dev
  test: data/commonvoice/test
  perturbed: {of: [train, dev], augment: 1}

train: [train, dev]
test: test

features: {mel_bins: 40, cepstra: 32, low_hz: 60, high_hz: -200}

recognisers:
  # Clips in languages that espeak-ng cannot read are left out of this one, and listed.
  multi: {train: train, held_out: dev, pronunciations: espeak, gaussians: 3000}
  network:
    kind: network
    teachers: multi
    distil: {model: openai/whisper-small, layers: [6, 9]}
    augment: 0
    width: 224
    dilations: [1, 1, 2, 3, 1, 2, 3, 4]
    updates: 30000
    precision: bfloat16

tokenizers:
  network: {recogniser: network, counts: expected}

systems:
  best:
    tokenizers: network
    scorer: {kind: lda, ngram_weight: 0.3, stats_weights: [0.7, 0.9, 1.5], directions: 240, between_weight: 0.25}
    train: [train, dev, perturbed]
    backend: leave_one_out
    calibration: {offsets: false, duration: false}

export:
  system: best
  unknown_prior: 0.1
  priors: speakers
  credits:
    - Mozilla Common Voice (CC0), recorded and labelled by its contributors
    - The network learnt to predict the encoder of OpenAI's Whisper small
