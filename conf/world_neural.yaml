# The same 106 languages, with Whisper small's encoder and language head beside world's network.
#   utils/setup.sh neural && ./run.sh --config conf/world_neural.yaml --corpus FOLDER
base: world

data:
  perturbed: {of: [voxlingua, dev], augment: 1}

recognisers:
  wideband: {kind: bundled, model: world, sample_rate: 16000}

tokenizers:
  network: {recogniser: wideband, counts: expected}
  encoder: {recogniser: wideband, encoder: {model: openai/whisper-small, layers: [7, 9, 11], language_head: true}}

systems:
  best:
    tokenizers: [network, encoder]
    # Three blocks from the network, two from each layer of the encoder, and one from the language head.
    scorer: {kind: lda, ngram_weight: 0.8, stats_weights: [1.6, 2, 3.6, 1, 1, 1, 1, 1, 1, 1.1]}
    train: [train, perturbed]
    varieties: [accented_adults, accented_children]
    backend: leave_one_out
    calibration: {offsets: false, duration: false}

export:
  system: best
  unknown_prior: 0.2
  priors: speakers
  credits:
    - Mozilla Common Voice (CC0), recorded and labelled by its contributors
    - VoxLingua107's development set (CC BY 4.0; one of its pages says CC BY-NC 4.0), by Valk and Alumäe
    - FLEURS (CC BY 4.0), by Conneau and others; it names no speakers, so it counts as one in each language
    - LibriSpeech (CC BY 4.0), by Panayotov and others
    - speechocean762 (CC BY 4.0), by Zhang and others
    - ESC-10 (CC BY 3.0), by Piczak; and Debian's music for Frets on Fire, HyperRogue, Planet Blupi and Singularity
    - OpenAI's Whisper small, which is downloaded and is not in the bundle
