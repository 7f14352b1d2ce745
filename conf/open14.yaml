# The open14 benchmark: 14 languages and about 1,600 speakers. docs/results.md says what it is made of.
#   ./run.sh --config conf/open14.yaml --corpus FOLDER
# It trains every recogniser. conf/open14_shipped.yaml is the same with the shipped ones.

prepare: {script: local/open14.py, output: data/open14}

data:
  train_commonvoice: data/open14/train_commonvoice
  train_voxlingua: data/open14/train_voxlingua
  dev_commonvoice: data/open14/dev_commonvoice
  dev_voxlingua: data/open14/dev_voxlingua
  commonvoice: [train_commonvoice, dev_commonvoice]
  voxlingua: [train_voxlingua, dev_voxlingua]
  train: [train_commonvoice, train_voxlingua]
  dev: [dev_commonvoice, dev_voxlingua]
  perturbed: {of: [train, dev], augment: 3}
  test: data/open14/test
  # Languages that are not targets. Those of others_test are in no training data.
  others_train: data/open14/others_train
  others_test: data/open14/others_test
  open_set: [test, others_test]
  # Transcribed speech, for the phone recognisers.
  en_train: data/open14/en_train
  en_test: data/open14/en_test
  zh_train: data/open14/zh_train
  zh_test: data/open14/zh_test
  fa_train: data/open14/fa_train
  fa_test: data/open14/fa_test
  az_train: data/open14/az_train
  az_test: data/open14/az_test

train: [train, dev]
test: [test, open_set]

recognisers:
  # The shipped GMM-HMMs. They share one LDA+MLLT transform, so that they can be merged.
  en: {train: en_train, held_out: en_test, pronunciations: espeak, transform: lda_mllt}
  zh: {train: zh_train, held_out: zh_test, pronunciations: espeak, transform_from: en}
  fa: {train: fa_train, held_out: fa_test, pronunciations: espeak, transform_from: en}
  multi:
    train: [others_train, fa_train, az_train]
    held_out: &held_out [en_test, zh_test, fa_test, az_test]
    pronunciations: espeak
    gaussians: 3000
    transform_from: en
  # The network, and the two recognisers whose alignments it learns.
  teacher:
    train: [others_train, en_train, zh_train, fa_train, az_train]
    held_out: *held_out
    pronunciations: espeak
    gaussians: 3000
  teacher_triphones: {kind: triphone, start: teacher, transform: lda_mllt}
  network: {kind: network, teachers: [teacher, teacher_triphones]}

tokenizers:
  en: {recogniser: en, durations: true}
  zh: {recogniser: zh, durations: true}
  fa: {recogniser: fa, durations: true}
  multi: {recogniser: multi, durations: true}
  en_talm: {recogniser: en, grammar: talm}
  network: {recogniser: network, counts: expected}

systems:
  # Paper 1: the baseline, a Gaussian back end on all data and on each corpus, VPF, and the merger of the five.
  prlm: {tokenizers: &parallel [en, zh, fa, multi], calibration: {offsets: false}}
  prlm_gaussian: {tokenizers: *parallel, backend: gaussian}
  gaussian_commonvoice: {tokenizers: *parallel, backend: gaussian, train: commonvoice, backend_data: commonvoice}
  gaussian_voxlingua: {tokenizers: *parallel, backend: gaussian, train: voxlingua, backend_data: voxlingua}
  vpf: {tokenizers: *parallel, scorer: vpf}
  paper1: {fuse: [prlm, prlm_gaussian, gaussian_commonvoice, gaussian_voxlingua, vpf]}
  # Paper 3's TALM, in front of PRLM.
  talm: {tokenizers: en_talm}
  best:
    tokenizers: network
    scorer: lda
    train: [train, dev, perturbed]
    background: others_train
    calibration: {offsets: false, duration: false}

evaluate: [prlm, prlm_gaussian, vpf, talm, paper1, best]
experiments:
  - {kind: comparison, title: "Against paper 1", systems: [paper1, best], test: test}
export: best
