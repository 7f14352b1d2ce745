"""Compile a unigram grammar over phones to `G.fst` and `HCLG.fst`."""

import re
from collections.abc import Sequence

import numpy as np

from phonolid.kaldi.workspace import Workspace

_WEIGHT_STEP = 1e-6
"""OpenFst rounds weights to 1/1024 by default, which would show in a path's cost."""


def compile_graph(space: Workspace, phone_ids: Sequence[int], grammar: np.ndarray, scale: float) -> None:
    """From `final.mdl` and `tree` in the workspace. `scale` weighs the transition log-probabilities."""
    arcs = [f"0 0 {n} {n} {-weight:.9g}" for n, weight in zip(phone_ids, grammar, strict=True) if weight > -np.inf]
    space.write("G.txt", [*arcs, "0"])
    space.run("fstcompile G.txt G.fst")
    tree = dict(re.findall(r"(\S+) (\d+)", space.run("tree-info tree")))
    context = f"--context-size={tree['context-width']} --central-position={tree['central-position']}"
    space.run(f"fstcomposecontext {context} ilabels G.fst | fstarcsort --sort_type=ilabel - CLG.fst")
    # Each phone is a word, so no disambiguation symbols are needed.
    space.run(
        f"make-h-transducer --transition-scale={scale} ilabels tree final.mdl | fsttablecompose - CLG.fst | "
        f"fstdeterminizestar --use-log=true --delta={_WEIGHT_STEP} | fstminimizeencoded --delta={_WEIGHT_STEP} | "
        f"add-self-loops --self-loop-scale={scale} --reorder=true final.mdl - HCLG.fst"
    )
