# From paper 1's baseline to `best`, with one change in each row.
base: open14_shipped
test: test

tokenizers:
  en_expected: {recogniser: en, counts: expected}
  zh_expected: {recogniser: zh, counts: expected}
  fa_expected: {recogniser: fa, counts: expected}
  multi_expected: {recogniser: multi, counts: expected}
  en_means: {recogniser: en, counts: expected, means: true}
  zh_means: {recogniser: zh, counts: expected, means: true}
  fa_means: {recogniser: fa, counts: expected, means: true}
  multi_means: {recogniser: multi, counts: expected, means: true}

systems:
  expected_counts:
    tokenizers: &expected [en_expected, zh_expected, fa_expected, multi_expected]
    calibration: &plain {offsets: false}
  linear_classifier: {tokenizers: *expected, scorer: lda, calibration: *plain}
  phone_means: {tokenizers: &means [en_means, zh_means, fa_means, multi_means], scorer: lda, calibration: *plain}
  # The best system that is made only of Kaldi GMM-HMMs.
  perturbed_copies: {tokenizers: *means, scorer: lda, train: &perturbed [train, dev, perturbed], calibration: *plain}
  network: {tokenizers: network, scorer: lda, train: *perturbed, calibration: *plain}

# `best` adds background speech in other languages.
evaluate: &ladder [prlm, expected_counts, linear_classifier, phone_means, perturbed_copies, network, best]
experiments:
  - {kind: comparison, title: The ladder, systems: *ladder, metrics: [eer, error]}
export: perturbed_copies
