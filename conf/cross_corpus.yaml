# The Gaussian back end as papers 1 and 2 use it: it learns from development segments that match the test in length
# and channel, and the language models learn from other recordings. Here those are VoxLingua, and the rest Common Voice.
base: open14_shipped

data:
  test_commonvoice: data/open14/test_commonvoice
  commonvoice_25s: {of: commonvoice, cut: 25, join: true}
  test_25s: {of: test_commonvoice, cut: 25, join: true}
train: voxlingua
development: commonvoice_25s
test: test_25s

systems:
  # The sum with an offset for each language: the least that development data could correct.
  prlm_offsets: {tokenizers: &parallel [en, zh, fa, multi]}
  paper_form: {tokenizers: *parallel, backend: {shrinkage: 0}, calibration: {offsets: false}}

evaluate: &compared [prlm, prlm_offsets, paper_form, prlm_gaussian]
experiments:
  - {kind: comparison, title: The Gaussian back end, systems: *compared}
  - {kind: suites, tokenizers: *parallel, test: test_25s}
