# The papers' systems on the corpora that they used: CallFriend, and NIST LRE 1996, 2003 and 2007. They need an LDC licence.
#   ./run.sh --config conf/callfriend.yaml --corpus FOLDER
# FOLDER holds LDC96S46 to LDC96S60, LDC2006S31 and LDC2009S04 (with lre07_key.txt from OpenSLR's resource 23).
# Without LDC2009S04, take lre07_30 out of `test` and `experiments`.

prepare: {script: local/callfriend.py, output: data/callfriend}

data:
  # Only the train partition: LRE 1996 was cut from the calls in devtest and evltest.
  train: {dir: data/callfriend/train, cut: 30}
  lre96_dev_30: data/callfriend/lre96_dev_30
  lre96_dev_10: data/callfriend/lre96_dev_10
  lre96_dev_3: data/callfriend/lre96_dev_3
  lre96_30: data/callfriend/lre96_eval_30
  lre96_10: data/callfriend/lre96_eval_10
  lre96_3: data/callfriend/lre96_eval_3
  # The later tests keep the languages that CallFriend has. Paper 3 had more training data, and all 14 of LRE 2007.
  lre03_30:
    dir: data/callfriend/lre03_30
    languages: [arabic, chinese, english, farsi, french, german, hindustani, japanese, korean, spanish, tamil, vietnamese]
  lre07_30:
    dir: data/callfriend/lre07_30
    languages: [arabic, chinese, english, farsi, german, hindustani, japanese, korean, spanish, tamil, vietnamese]

train: train
development: [lre96_dev_30, lre96_dev_10, lre96_dev_3]
test: [lre96_30, lre96_10, lre96_3, lre03_30, lre07_30]

# CallFriend has no phone labels, so the shipped recognisers stand in for those of the papers.
# To train one on a transcribed directory, such as OGI-TS with phones in `text`, write
#   under data:         ogi_en: data/ogi/english
#   under recognisers:  en: {train: ogi_en, pronunciations: phones}
recognisers:
  en: {kind: bundled, name: en}
  zh: {kind: bundled, name: zh}
  fa: {kind: bundled, name: fa}
  multi: {kind: bundled, name: multi}

tokenizers:
  en: {recogniser: en, durations: true}
  zh: {recogniser: zh, durations: true}
  fa: {recogniser: fa, durations: true}
  multi: {recogniser: multi, durations: true}
  plain: {recogniser: en}
  talm: {recogniser: en, grammar: talm}

systems:
  # Paper 1: PRLM-P, with the Gaussian back end, VPF, and their merger.
  prlm: {tokenizers: &parallel [en, zh, fa, multi]}
  prlm_gaussian: {tokenizers: *parallel, backend: gaussian}
  vpf: {tokenizers: *parallel, scorer: vpf}
  paper1: {fuse: [prlm, prlm_gaussian, vpf]}
  # Paper 3: PPR-VSM, without and with target-aware grammars.
  vsm: {tokenizers: plain, scorer: vsm}
  talm: {tokenizers: talm, scorer: vsm}

evaluate: [prlm, prlm_gaussian, vpf, vsm, talm, paper1]
experiments:
  - {kind: comparison, title: "Paper 1", systems: [prlm, prlm_gaussian, vpf, paper1], test: [lre96_30, lre96_10, lre96_3]}
  # Paper 2: composite background models, and score standardization.
  - {kind: suites, tokenizers: *parallel, test: lre96_30}
  - {kind: standardization, system: prlm_gaussian, test: lre96_30}
  - {kind: comparison, title: "Paper 3", systems: [vsm, talm], test: lre07_30, metrics: [eer, cavg]}
