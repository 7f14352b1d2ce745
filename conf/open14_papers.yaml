# The experiments of papers 1 and 2 that need open14's two corpora, its Arabic, or its other languages.
base: open14_shipped

data:
  all_but_arabic: {of: [train, dev], languages: [de, en, es, et, fa, fr, it, ja, nl, ru, sv, tr, zh]}
test: open_set

systems:
  # Paper 1, section 2.2: a language that has a Gaussian but no language model. Section 2.3: one system for each corpus.
  paper_form: {tokenizers: &parallel [en, zh, fa, multi], backend: {shrinkage: 0}}
  arabic_in_back_end: {tokenizers: *parallel, backend: {shrinkage: 0}, train: all_but_arabic}
  by_corpus: {fuse: [gaussian_commonvoice, gaussian_voxlingua], backend: posteriors}
  # Paper 2: one model for all of others_train, whatever its labels. Against all 14 targets, and against English alone.
  composite: {tokenizers: *parallel, background: others_train}
  composite_gaussian: {tokenizers: *parallel, background: others_train, backend: gaussian}
  english: {tokenizers: *parallel, languages: en, background: others_train}

evaluate: [english, composite, composite_gaussian, prlm, prlm_gaussian]
experiments:
  - {kind: comparison, title: A language without a language model, systems: [paper_form, arabic_in_back_end], test: test}
  - kind: comparison
    title: One system for each corpus
    systems: [prlm_gaussian, gaussian_commonvoice, gaussian_voxlingua, by_corpus]
    test: test
