"""NIST LRE 1996, which comes in LDC2006S31: `lid96d1` and `lid96e1`, with their `seg_lang.ndx` keys."""

from pathlib import Path

from phonolid.corpus.nist import Sets, read_lre96
from phonolid.corpus.preparer import preparer


def prepare(corpus: Path) -> Sets:
    return read_lre96(corpus)


if __name__ == "__main__":
    preparer(prepare)
