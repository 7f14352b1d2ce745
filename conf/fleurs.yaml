# A model like `world`, from FLEURS. It needs espeak-ng.
#   utils/setup.sh training && ./run.sh --config conf/fleurs.yaml --corpus FOLDER
# FOLDER holds a locale such as de_de for each language. The model gets every language that is there.

prepare: {script: local/fleurs.py, output: data/fleurs}

data:
  train: data/fleurs/train
  dev: data/fleurs/dev
  test: data/fleurs/test
  perturbed: {of: train, augment: 1}

train: train
# FLEURS names no speakers, so folds of train would share them. The back end learns from dev instead.
development: dev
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
    train: [train, perturbed]
    backend: leave_one_out
    calibration: {offsets: false, duration: false}

export:
  system: best
  unknown_prior: 0.1
  priors: speakers
  credits:
    - FLEURS (CC BY 4.0), by Conneau and others
    - The network learnt to predict the encoder of OpenAI's Whisper small
