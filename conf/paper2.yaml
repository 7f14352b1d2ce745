# Paper 2: Gleason and Zissman (2001), composite background models and score standardization.
# It reuses what conf/open14.yaml has built.
base: open14
test: open_set

systems:
  # One model for all of others_train, whatever its labels: against all 14 targets, and against English alone.
  composite: {tokenizers: &parallel [en, zh, fa, multi], background: others_train}
  composite_gaussian: {tokenizers: *parallel, background: others_train, backend: gaussian}
  english: {tokenizers: *parallel, languages: en, background: others_train}

evaluate: [prlm, prlm_gaussian, english, composite, composite_gaussian]
experiments:
  - {kind: suites, tokenizers: *parallel, test: test, seed: 0}
  - {kind: standardization, system: prlm_gaussian, test: test}
