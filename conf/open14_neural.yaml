# open14 with a pretrained speech encoder beside the phone recogniser. It needs `utils/setup.sh neural`.
base: open14

tokenizers:
  encoder: {recogniser: network, encoder: {model: openai/whisper-small, layers: [6, 7]}}

data:
  perturbed_once: {of: [train, dev], augment: 1}

systems:
  best:
    tokenizers: [network, encoder]
    scorer: {kind: lda, background_weight: 0.05}
    train: [train, dev, perturbed_once]
    background: others_train
    calibration: {offsets: false, duration: false}

export: {system: best, enrolment_margin: 0.1}
