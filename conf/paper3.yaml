# Paper 3: Tong, Ma, Li and others (2009), target-aware language models.
# For your own recordings, write `base: folders`.
base: open14_shipped

test: test

# As in the paper, grammars and SVMs learn from one data set, and the GMMs from another.
# A grammar's `data`, and a system's `train` and `backend_data`, can each name their own.
train: train
development: dev

recognisers:
  merged: {kind: merged, parts: [en, zh, fa, multi]}

tokenizers:
  english: {recogniser: en}
  english_topt: {recogniser: en, grammar: {kind: topt, top: 20}}
  english_talm: {recogniser: en, grammar: talm}
  merged: {recogniser: merged}
  merged_topt: {recogniser: merged, grammar: {kind: topt, top: 50}}
  merged_topt_talm: {recogniser: merged, grammar: {kind: topt_talm, top: 50}}
  merged_talm: {recogniser: merged, grammar: talm}

systems:
  english: {tokenizers: english, scorer: vsm}
  english_topt: {tokenizers: english_topt, scorer: vsm}
  english_talm: {tokenizers: english_talm, scorer: vsm}
  merged: {tokenizers: merged, scorer: vsm}
  merged_topt: {tokenizers: merged_topt, scorer: vsm}
  merged_topt_talm: {tokenizers: merged_topt_talm, scorer: vsm}
  merged_talm: {tokenizers: merged_talm, scorer: vsm}
  english_prlm: {tokenizers: english}
  english_talm_prlm: {tokenizers: english_talm}

export: english_talm_prlm
experiments:
  - kind: tuning
    title: "Table 1: English phones"
    systems: [english, english_topt, english_talm]
    test: test
    settings:
      - {acoustic_scale: 1}
      - {acoustic_scale: 0.25}
      - {acoustic_scale: 0.25, grammar_weight: 2}
      - {acoustic_scale: 0.25, insertion_penalty: -2}
      - {acoustic_scale: 0.25, grammar_weight: 2, insertion_penalty: -2}
  - kind: tuning
    title: "Table 2: merged phones"
    systems: [merged, merged_topt, merged_talm]
    test: test
    settings:
      - {acoustic_scale: 1}
      - {acoustic_scale: 0.25}
      - {acoustic_scale: 0.25, grammar_weight: 2, insertion_penalty: -2}
  - {kind: phone_sources, title: "Figure 2: sources of the best phones", tokenizer: merged_talm, top: 50}
  - {kind: sweep, title: "Figure 3: the number of phones kept", systems: [merged_topt, merged_topt_talm], top: [50, 150], test: test}
  - {kind: comparison, title: TALM in front of PRLM, systems: [english_prlm, english_talm_prlm], metrics: [error, eer]}
