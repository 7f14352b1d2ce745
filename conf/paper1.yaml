# Paper 1: Zissman (1997), PRLM-P with a Gaussian back end. For your own recordings, write `base: folders`.
base: open14_shipped

data:
  test_3s: {of: test, cut: 3, join: true}
  test_10s: {of: test, cut: 10, join: true}
  test_30s: {of: test, cut: 30, join: true}
  test_degraded: {of: test, augment: 1}  # other rooms, noise and codecs: a mismatch for the diagnostics to find
test: [test, test_3s, test_10s, test_30s, test_degraded]

tokenizers:
  en_untagged: {recogniser: en}
  zh_untagged: {recogniser: zh}
  fa_untagged: {recogniser: fa}
  multi_untagged: {recogniser: multi}

systems:
  untagged: {tokenizers: [en_untagged, zh_untagged, fa_untagged, multi_untagged], calibration: {offsets: false}}
  unigrams: {tokenizers: &parallel [en, zh, fa, multi], scorer: {order: 1}, calibration: {offsets: false}}
  vpf_each: {tokenizers: *parallel, scorer: {kind: vpf, shared: false}}
  # The back end exactly as the paper has it, and with the covariances that the paper had too little data for.
  diagonal_shared: {tokenizers: *parallel, backend: {shrinkage: 0}}
  diagonal_each: {tokenizers: *parallel, backend: {shrinkage: 0, shared: false}}
  full_shared: {tokenizers: *parallel, backend: {shrinkage: 0, covariance: full}}
  full_each: {tokenizers: *parallel, backend: {shrinkage: 0, covariance: full, shared: false}}

evaluate: [prlm, prlm_gaussian, vpf, paper1]
experiments:
  - {kind: comparison, title: "Figures 2 and 4: the parts", systems: [prlm, vpf, prlm_gaussian, paper1], test: [test, test_30s]}
  - {kind: comparison, title: "Figure 3: duration", systems: paper1, test: [test_3s, test_10s, test_30s]}
  - {kind: comparison, title: Symbols and order, systems: [prlm, untagged, unigrams], test: test}
  - {kind: comparison, title: "VPF's variances: shared, or one for each language", systems: [vpf, vpf_each], test: [test, test_30s]}
  - kind: comparison
    title: Back ends
    systems: [prlm, prlm_gaussian, diagonal_shared, diagonal_each, full_shared, full_each]
    test: [test, test_30s]
