# Every kind of part, on the synthetic corpus.
data:
  train: data/train
  test: data/test
  others: data/others
  extra: data/extra
  perturbed: {of: train, augment: 1}
  open_set: [test, extra]
  joined: {of: test, cut: 6, join: true}
  two: {of: train, languages: [aa, no]}
  other_two: {of: train, languages: [cc, no]}
  last_two: {of: train, languages: [aa, cc]}
  aa_only: {of: train, languages: aa}
train: train
test: [test, open_set, joined]
folds: 3

recognisers:
  mono: {train: [train, others], held_out: test, gaussians: 120}
  lexical: {train: aa_only, pronunciations: lexicon.txt, gaussians: 40}
  merged: {kind: merged, parts: [mono, lexical]}
  deltas: {kind: triphone, start: mono, leaves: 40, gaussians: 120}
  lda: {kind: triphone, start: mono, transform: lda_mllt, leaves: 40, gaussians: 120}
  network: {kind: network, teachers: [mono, deltas], augment: 1, width: 24, inner: 48, dilations: [1, 2], updates: 200}

tokenizers:
  tagged: {recogniser: mono, durations: true}
  expected: {recogniser: mono, counts: expected, order: 3}
  kaldi: {recogniser: mono, decoder: kaldi}
  lattices: {recogniser: deltas, decoder: kaldi, counts: expected, search: {beam: 8, lattice_beam: 2}}
  lda: {recogniser: lda, decoder: kaldi}
  talm: {recogniser: mono, grammar: talm}
  topt: {recogniser: merged, grammar: {kind: topt, top: 8, data: [two, extra]}}
  network: {recogniser: network, counts: expected}

systems:
  prlm: {tokenizers: [tagged, kaldi]}
  trigram: {tokenizers: expected, scorer: {order: 3}, backend: {covariance: full, shared: false}}
  vpf: {tokenizers: [lattices, lda], scorer: vpf}
  talm: {tokenizers: talm, backend: gaussian}
  topt: {tokenizers: topt, scorer: vsm}
  backend_only: {tokenizers: tagged, backend: gaussian, train: two}
  first_corpus: {tokenizers: tagged, backend: gaussian, train: two, backend_data: two}
  second_corpus: {tokenizers: tagged, backend: gaussian, train: other_two, backend_data: other_two}
  third_corpus: {tokenizers: tagged, backend: gaussian, train: last_two, backend_data: last_two}
  corpora: {fuse: [first_corpus, second_corpus, third_corpus], backend: posteriors}
  fused: {fuse: [talm, trigram, corpora]}
  one_target: {tokenizers: tagged, languages: aa, background: others}
  best:
    tokenizers: network
    scorer: {kind: lda, directions: 10}
    train: [train, perturbed]
    background: others
    calibration: {offsets: false, duration: false}

evaluate: [prlm, trigram, vpf, talm, topt, backend_only, corpora, fused, one_target, best]
experiments:
  - {kind: comparison, title: "<b>Side by side</b>", systems: [prlm, talm], test: test}
  - {kind: sweep, title: Sweep, systems: topt, top: [5, 8], test: test}
  - {kind: phone_sources, title: Sources, tokenizer: topt, top: 6}
  - {kind: suites, tokenizers: tagged, test: test, targets: 2, suites_per_target: 1}
  - {kind: standardization, system: prlm, test: test}
export: best
