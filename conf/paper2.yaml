# Paper 2: Gleason and Zissman (2001), composite background models and score standardization.
# For your own recordings, write `base: folders`.
base: open14_shipped
test: test

evaluate: [prlm, prlm_gaussian]
experiments:
  - {kind: suites, tokenizers: [en, zh, fa, multi], test: test, seed: 0}
  - {kind: standardization, system: prlm_gaussian, test: test}
