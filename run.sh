#!/usr/bin/env bash
# The recipe. `./run.sh --help` lists the options; docs/recipe.md says what each stage reads and writes.
#
#   0  data                        run the corpus's preparer; check and measure the data directories
#   1  features                    speech detection and MFCC
#   2  phone recognisers           GMM-HMMs from a flat start; triphones, mergers and networks
#   3  graphs and decoding         HCLG.fst; lattices, 1-best phones and expected counts
#   4  target-aware grammars       SVM weights to G.fst and HCLG.fst, one for each language
#   5  decoding with them
#   6  scorers                     n-grams, VPF, SVM ensembles, the linear classifier
#   7  back ends and calibration   and fusion
#   8  evaluation                  results.tsv and report.html
#   9  export                      model.zip, for `phonolid identify`
#
# The stages live in steps_py/phonolid/recipe, so that an installed copy runs the same recipe as `phonolid run`.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

"$here/utils/setup.sh"
exec "$here/.venv/bin/python" -P -m phonolid run --workdir "$here" "$@"
