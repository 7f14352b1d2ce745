# The open14 benchmark with the shipped recognisers, so that none has to be trained. The papers' configurations build on it.
#   ./run.sh --config conf/open14_shipped.yaml --corpus FOLDER
base: open14

recognisers:
  en: {kind: bundled, name: en}
  zh: {kind: bundled, name: zh}
  fa: {kind: bundled, name: fa}
  multi: {kind: bundled, name: multi}
  network: {kind: bundled, model: open14}

evaluate: [prlm, prlm_gaussian, vpf, talm, paper1, best]
export: best
