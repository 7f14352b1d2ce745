# The three papers on your own recordings, in folders LANGUAGE/SPEAKER/file or LANGUAGE/file. No transcripts are needed.
#   ./run.sh --config conf/folders.yaml --corpus FOLDER
# For all of one paper's experiments, then write `base: folders` in paper1.yaml, paper2.yaml or paper3.yaml.

prepare: {script: local/folders.py, output: data/folders}

data:
  train: data/folders/train
  dev: data/folders/dev
  test: {dir: data/folders/test, optional: true}
  perturbed: {of: [train, dev], augment: 2}

train: [train, dev]
test: test

recognisers:
  en: {kind: bundled, name: en}
  zh: {kind: bundled, name: zh}
  fa: {kind: bundled, name: fa}
  multi: {kind: bundled, name: multi}
  network: {kind: bundled}

tokenizers:
  en_lattices: {recogniser: en, decoder: kaldi, durations: true}
  zh_lattices: {recogniser: zh, decoder: kaldi, durations: true}
  fa_lattices: {recogniser: fa, decoder: kaldi, durations: true}
  multi_lattices: {recogniser: multi, decoder: kaldi, durations: true}
  # The same with the fused decoder, which is faster, for the papers' many variants.
  en: {recogniser: en, durations: true}
  zh: {recogniser: zh, durations: true}
  fa: {recogniser: fa, durations: true}
  multi: {recogniser: multi, durations: true}
  en_talm: {recogniser: en, grammar: talm}
  en_topt: {recogniser: en, grammar: {kind: topt, top: 20}}
  network: {recogniser: network, counts: expected}

systems:
  # Paper 1: PRLM-P, the Gaussian back end, VPF, and their merger.
  prlm: {tokenizers: &parallel [en_lattices, zh_lattices, fa_lattices, multi_lattices], calibration: {offsets: false}}
  prlm_gaussian: {tokenizers: *parallel, backend: gaussian}
  vpf: {tokenizers: *parallel, scorer: vpf}
  paper1: {fuse: [prlm, prlm_gaussian, vpf]}
  # Paper 3: a grammar for each language, in front of PRLM.
  talm: {tokenizers: en_talm}
  topt: {tokenizers: en_topt}
  best:
    tokenizers: network
    scorer: lda
    pretrained_covariance: true
    train: [train, dev, perturbed]
    calibration: {offsets: false, duration: false}

experiments:
  - {kind: suites, tokenizers: *parallel, test: test}  # paper 2: the composite background
  - {kind: comparison, title: Against paper 1, systems: [paper1, talm, topt, best]}
export: best
