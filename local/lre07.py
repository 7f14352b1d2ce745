"""NIST LRE 2007 (LDC2009S04). Option: key (the path of OpenSLR's lre07_key.txt, if it is not in the corpus)."""

from pathlib import Path

from phonolid.corpus.nist import Sets, read_lre07
from phonolid.corpus.preparer import preparer


def prepare(corpus: Path, key: Path | None = None) -> Sets:
    return read_lre07(corpus, key)


if __name__ == "__main__":
    preparer(prepare)
