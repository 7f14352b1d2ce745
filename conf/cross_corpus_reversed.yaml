# conf/cross_corpus.yaml the other way round: language models from Common Voice, back end and test from VoxLingua.
base: cross_corpus

data:
  test_voxlingua: data/open14/test_voxlingua
  voxlingua_25s: {of: voxlingua, cut: 25, join: true}
  test_25s: {of: test_voxlingua, cut: 25, join: true}
train: commonvoice
development: voxlingua_25s

evaluate: &compared [prlm, prlm_offsets, paper_form, prlm_gaussian]
experiments:
  - {kind: comparison, title: The Gaussian back end, systems: *compared}
  - {kind: suites, tokenizers: [en, zh, fa, multi], test: test_25s}
