# The default model: 106 languages. docs/results.md says what it is made of.
#   utils/setup.sh training && ./run.sh --config conf/world.yaml --corpus FOLDER

prepare: {script: local/world.py, output: data/world}

data:
  commonvoice: data/world/train_commonvoice
  voxlingua: data/world/train_voxlingua
  fleurs: data/world/train_fleurs
  dev_commonvoice: data/world/dev_commonvoice
  dev_voxlingua: data/world/dev_voxlingua
  dev: [dev_commonvoice, dev_voxlingua]
  # English, read by speakers of Mandarin.
  accented_adults: data/world/adult_train
  accented_children: data/world/child_train
  accented: [accented_adults, accented_children]
  train: [commonvoice, voxlingua, fleurs, dev, accented]
  perturbed: {of: train, augment: 1}
  # For the phone recogniser and the network only.
  transcribed: data/world/transcribed_train
  transcribed_test: data/world/transcribed_test
  noise: data/world/noise_train
  music: data/world/music

  test_commonvoice: data/world/test_commonvoice
  test_voxlingua: data/world/test_voxlingua
  test: [test_commonvoice, test_voxlingua]

train: train
# FLEURS names no speakers, so its out-of-fold scores would make the model too sure of itself.
development: [commonvoice, voxlingua, dev]
test: test
folds: 4

features: {mel_bins: 40, cepstra: 32, low_hz: 60, high_hz: -200}

recognisers:
  multi: {train: [commonvoice, fleurs, transcribed], held_out: transcribed_test, pronunciations: espeak, gaussians: 3000}
  network:
    kind: network
    teachers: multi
    data: [voxlingua, accented]  # not dev, which shows how it does on speech that it has never met
    non_speech: [noise, music]
    distil: {model: openai/whisper-small, layers: [6, 9]}
    augment: 0
    width: 224
    dilations: [1, 1, 2, 3, 1, 2, 3, 4]
    updates: 7500
    precision: bfloat16

tokenizers:
  network: {recogniser: network, counts: expected}

systems:
  best:
    tokenizers: network
    scorer: {kind: lda, ngram_weight: 0.3, stats_weights: [0.7, 0.9, 1.5], directions: 240, between_weight: 0.25}
    train: [train, perturbed]
    varieties: [accented_adults, accented_children]
    backend: leave_one_out
    calibration: {offsets: false, duration: false}

export:
  system: best
  unknown_prior: 0.15
  priors: speakers
  credits:
    - Mozilla Common Voice (CC0), recorded and labelled by its contributors
    - VoxLingua107's development set (CC BY 4.0; one of its pages says CC BY-NC 4.0), by Valk and Alumäe
    - FLEURS (CC BY 4.0), by Conneau and others; it names no speakers, so it counts as one in each language
    - LibriSpeech (CC BY 4.0), by Panayotov and others
    - speechocean762 (CC BY 4.0), by Zhang and others
    - ESC-10 (CC BY 3.0), by Piczak; and Debian's music for Frets on Fire, HyperRogue, Planet Blupi and Singularity
    - The network learnt to predict the encoder of OpenAI's Whisper small
