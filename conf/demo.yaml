# The default: telephone prompts in five languages, which stage 0 downloads. It takes a few minutes.

note: With one voice for each language, same_voices flatters and new_voices is poor; neither is a headline figure.
prepare: {script: local/demo.py, output: data/demo}

data:
  train: data/demo/train
  same_voices: data/demo/same_voices
  new_voices: {dir: data/demo/new_voices, optional: true}  # only Debian has these voices
  prompts_train: data/demo/prompts_train
  prompts_test: data/demo/prompts_test
  es_train: {of: prompts_train, languages: es}
  es_test: {of: prompts_test, languages: es}
  ru_train: {of: prompts_train, languages: ru}
  ru_test: {of: prompts_test, languages: ru}

train: train
test: [same_voices, new_voices]

recognisers:
  es: {train: es_train, held_out: es_test, pronunciations: letters, gaussians: 800}
  ru: {train: ru_train, held_out: ru_test, pronunciations: letters, gaussians: 800}
  multi: {train: prompts_train, held_out: prompts_test, pronunciations: letters, most_phones: 52}

tokenizers:
  es_lattices: {recogniser: es, decoder: kaldi}
  ru_lattices: {recogniser: ru, decoder: kaldi}
  multi_talm: {recogniser: multi, grammar: talm}
  es: {recogniser: es, counts: expected}
  ru: {recogniser: ru, counts: expected}
  multi: {recogniser: multi, counts: expected}

systems:
  prlm_kaldi: {tokenizers: [es_lattices, ru_lattices]}
  talm: {tokenizers: multi_talm}
  prlm: {tokenizers: [es, ru, multi]}
  prlm_gaussian: {tokenizers: [es, ru, multi], backend: gaussian}
