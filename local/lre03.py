"""NIST LRE 2003 (LDC2006S31): `data/lid03e1` and the key `docs/LID03_KEY.v3`."""

from pathlib import Path

from phonolid.corpus.nist import Sets, read_lre03
from phonolid.corpus.preparer import preparer


def prepare(corpus: Path) -> Sets:
    return read_lre03(corpus)


if __name__ == "__main__":
    preparer(prepare)
