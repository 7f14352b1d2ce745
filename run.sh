#!/usr/bin/env bash
# The recipe. `./run.sh --help` lists the options; docs/recipe.md says what each stage reads and writes.
#
# Stage  Module in steps_py/phonolid/recipe/stages/
#   0    s0_data/            run the corpus's preparer; check and measure the data directories
#   1    s1_features.py      speech detection and MFCC
#   2    s2_recognisers/     GMM-HMMs from a flat start; triphones, mergers and networks
#   3    s3_decode/          HCLG.fst; lattices, 1-best phones and expected counts
#   4    s4_grammars.py      SVM weights to a target-aware G.fst and HCLG.fst for each language
#   5    s5_talm_decode.py   decode again with those graphs
#   6    s6_scorers/         n-grams, VPF, SVM ensembles, the linear classifier
#   7    s7_backends.py      back ends, fusion and calibration
#   8    s8_evaluate/        results.tsv and report.html
#   9    s9_export.py        model.zip, for `phonolid identify`
#
# steps_py/phonolid/recipe/plan.py joins them, top to bottom. With the `recipe` extra, `phonolid run` does the same.
set -euo pipefail
here=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")" && pwd)

"$here/utils/setup.sh"
exec "$here/.venv/bin/python" -P -m phonolid run --workdir "$here" "$@"
