# Paper 1: Zissman (1997), PRLM-P with a Gaussian back end. It reuses what conf/open14.yaml has built.
base: open14

data:
  test_3s: {of: test, cut: 3, join: true}
  test_10s: {of: test, cut: 10, join: true}
  test_30s: {of: test, cut: 30, join: true}
  test_degraded: {of: test, augment: 1}  # other rooms, noise and codecs: a mismatch for the diagnostics to find
  all_but_arabic: {of: [train, dev], languages: [de, en, es, et, fa, fr, it, ja, nl, ru, sv, tr, zh]}
test: [test, test_3s, test_10s, test_30s, test_degraded]

tokenizers:
  en_untagged: {recogniser: en}
  zh_untagged: {recogniser: zh}
  fa_untagged: {recogniser: fa}
  multi_untagged: {recogniser: multi}

systems:
  untagged: {tokenizers: [en_untagged, zh_untagged, fa_untagged, multi_untagged], calibration: {offsets: false}}
  unigrams: {tokenizers: &parallel [en, zh, fa, multi], scorer: {order: 1}, calibration: {offsets: false}}
  diagonal_each: {tokenizers: *parallel, backend: {shared: false}}
  full_shared: {tokenizers: *parallel, backend: {covariance: full}}
  full_each: {tokenizers: *parallel, backend: {covariance: full, shared: false}}
  arabic_in_back_end: {tokenizers: *parallel, backend: gaussian, train: all_but_arabic}
  vpf_each: {tokenizers: *parallel, scorer: {kind: vpf, shared: false}}
  by_corpus: {fuse: [gaussian_commonvoice, gaussian_voxlingua], backend: posteriors}

evaluate: [prlm, prlm_gaussian, vpf, paper1]
experiments:
  - kind: comparison
    title: "Figure 2: the parts, on whole clips"
    systems: &parts [prlm, prlm_gaussian, gaussian_commonvoice, gaussian_voxlingua, vpf, paper1]
    test: test
  - {kind: comparison, title: "Figure 3: duration", systems: paper1, test: [test_3s, test_10s, test_30s]}
  - {kind: comparison, title: "Figure 4: the parts, on 30 s cuts", systems: *parts, test: test_30s}
  - {kind: comparison, title: Symbols and order, systems: [prlm, untagged, unigrams], test: test}
  - {kind: comparison, title: "VPF's variances: shared, or each language's own", systems: [vpf, vpf_each], test: [test, test_30s]}
  - kind: comparison
    title: Back ends
    systems: [prlm_gaussian, diagonal_each, full_shared, full_each, arabic_in_back_end, by_corpus]
    test: test
