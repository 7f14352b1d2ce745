"""What `import phonolid` offers. The commands call the same functions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from phonolid.base.errors import PhonolidError, suggest
from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.corpus.folders import read_language_folders, read_one_language
from phonolid.corpus.labels import fold_label
from phonolid.identify.identifier import Identifier
from phonolid.system.bundle import DEFAULT_MODEL, load_bundle, save_bundle

if TYPE_CHECKING:
    from phonolid.adapt.training import TrainReport

PathLike = str | os.PathLike[str]


def load(
    model: PathLike = DEFAULT_MODEL,
    *,
    languages: Sequence[str] | None = None,
    closed_set: bool = False,
    priors: Mapping[str, float] | None = None,
) -> Identifier:
    """An identifier for a shipped model's name, or a bundle's path.

    `languages` narrows the choice, and the others then count as `unknown`. `closed_set` rules `unknown` out.
    """
    return Identifier(load_bundle(model).ready(), languages, closed_set, priors)


def train(
    folder: PathLike,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    data_dir: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
) -> "TrainReport":
    """Make a bundle for the languages of `LANGUAGE/SPEAKER/file` or `LANGUAGE/file`, with `model`'s recognisers.

    With `data_dir`, `folder` is a Kaldi data directory, and commands in its `wav.scp` are run.
    """
    from phonolid.adapt import training

    target = _writable(output, overwrite)
    found = read_data_dir(Path(folder), ["utt2lang"]) if data_dir else read_language_folders(Path(folder))
    utterances = [u._replace(language=fold_label(u.language or "", {})) for u in found] if data_dir else found
    trained, report = training.train(load_bundle(model).ready(), utterances, jobs)
    save_bundle(_writable(target, overwrite), trained)
    return report


def enroll(
    folder: PathLike,
    language: str,
    output: PathLike,
    *,
    model: PathLike = DEFAULT_MODEL,
    data_dir: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
) -> "TrainReport":
    """Make a bundle with `model`'s languages and one more, from `SPEAKER/file` or `file` in `folder`."""
    from phonolid.adapt import training

    target = _writable(output, overwrite)
    utterances = _of_language(Path(folder), language) if data_dir else read_one_language(Path(folder), language)
    trained, report = training.enroll(load_bundle(model).ready(), utterances, language, jobs)
    save_bundle(_writable(target, overwrite), trained)
    return report


def _of_language(folder: Path, language: str) -> list[Utterance]:
    """All of a data directory, unless it is labelled with several languages."""
    utterances = read_data_dir(folder)
    labels = [fold_label(u.language or "", {}, [language]) for u in utterances]
    if len(set(labels)) > 1 and language not in labels:
        raise PhonolidError(
            f"{folder} holds several languages, and none is '{language}'. {suggest(language, set(labels))}"
        )
    return [u for u, label in zip(utterances, labels, strict=True) if label == language] or utterances


def _writable(output: PathLike, overwrite: bool) -> Path:
    path = Path(output)
    if path.is_dir():
        raise PhonolidError(f"{path} is a folder. A bundle is one file: name one, such as {path / 'model.zip'}.")
    if path.exists() and not overwrite:
        raise PhonolidError(
            f"{path} already exists, and is left as it is. Name another file, or ask to overwrite it (--force)."
        )
    return path
