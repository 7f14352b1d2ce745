# As conf/world_cross_corpus.yaml, for world-neural. It reuses what conf/world_neural.yaml has built.
base: world_neural

data:
  perturbed_voxlingua: {of: voxlingua, augment: 1}
development: [dev, fleurs]
test: [test_commonvoice, test_voxlingua]
folds: 2

systems:
  without_commonvoice:
    <<: &same
      tokenizers: [network, encoder]
      scorer: {kind: lda, ngram_weight: 0.8, stats_weights: [1.6, 2, 3.6, 1, 1, 1, 1, 1, 1, 1.1]}
      calibration: {offsets: false}
    train: [voxlingua, perturbed_voxlingua, fleurs]
    backend_data: dev_voxlingua
  without_voxlingua: {<<: *same, train: [commonvoice, fleurs], backend_data: dev_commonvoice}
  fleurs_alone: {<<: *same, train: fleurs, backend_data: fleurs}
