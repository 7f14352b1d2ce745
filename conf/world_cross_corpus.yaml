# How world's classifier does on a corpus that it was not trained on. It reuses what conf/world.yaml has built.
# A test clip counts only where its language is in the system's other corpora.
base: world

data:
  perturbed_commonvoice: {of: commonvoice, augment: 1}
  perturbed_voxlingua: {of: voxlingua, augment: 1}
  perturbed_fleurs: {of: fleurs, augment: 1}
development: [dev, fleurs]
test: [test_commonvoice, test_voxlingua]
folds: 2

systems:
  without_commonvoice:
    <<: &same
      tokenizers: network
      scorer: {kind: lda, ngram_weight: 0.3, stats_weights: [0.7, 0.9, 1.5], directions: 240, between_weight: 0.25}
      calibration: {offsets: false}
    train: [voxlingua, perturbed_voxlingua, fleurs, perturbed_fleurs]
    backend_data: dev_voxlingua
  without_voxlingua:
    <<: *same
    train: [commonvoice, perturbed_commonvoice, fleurs, perturbed_fleurs]
    backend_data: dev_commonvoice
  fleurs_alone: {<<: *same, train: [fleurs, perturbed_fleurs], backend_data: fleurs}
