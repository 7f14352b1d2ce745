"""New data directories from old ones: a subset, a combination, or cuts of a set length."""

from collections.abc import Collection, Sequence
from pathlib import Path

from phonolid.base.errors import PhonolidError, listed, refuse
from phonolid.base.files import remove
from phonolid.corpus import cuts
from phonolid.corpus.datadir import Utterance, inspect_data_dir, read_data_dir, with_unique_ids
from phonolid.corpus.datadir_writing import require_new, write_data_dir
from phonolid.corpus.selection import in_list, of_languages, sample
from phonolid.corpus.tools.checking import measure_all
from phonolid.corpus.tools.importing import Written, with_ends


def subset(
    folder: Path,
    output: Path,
    languages: Collection[str] = (),
    utterance_list: Path | None = None,
    speaker_list: Path | None = None,
    per_language: int | None = None,
    seed: int = 0,
) -> Written:
    """The utterances that meet every condition."""
    require_new(output)
    kept = everything = read_data_dir(folder)
    for chosen in (
        of_languages(everything, languages, str(folder)) if languages else everything,
        in_list(everything, utterance_list, lambda u: u.id) if utterance_list else everything,
        in_list(everything, speaker_list, lambda u: u.speaker or u.id) if speaker_list else everything,
    ):
        ids = {u.id for u in chosen}
        kept = [u for u in kept if u.id in ids]
    if per_language:
        kept = sample(kept, per_language, seed)
    return _write(output, kept, [f"Kept {len(kept):,} of {len(everything):,} utterances."])


def combine(folders: Sequence[Path], output: Path) -> Written:
    """An utterance that several directories hold is kept once. Different ones with the same id are numbered."""
    require_new(output)
    problems: list[str] = []
    everything = [u for folder in folders for u in inspect_data_dir(folder, (), problems)]
    refuse(problems)
    distinct = list({u._replace(origin=""): u for u in everything}.values())
    unique = with_unique_ids(distinct)
    notes = []
    if repeats := len(everything) - len(distinct):
        notes.append(f"{repeats:,} repeats of an utterance were left out.")
    if renamed := [new.id for old, new in zip(distinct, unique, strict=True) if old.id != new.id]:
        notes.append(f"Ids that were numbered, since another utterance has the same: {listed(renamed)}.")
    return _write(output, unique, notes)


def cut(folder: Path, output: Path, length: float, join: bool = False) -> Written:
    require_new(output)
    problems: list[str] = []
    utterances = inspect_data_dir(folder, (), problems)
    seconds = measure_all(utterances, problems)
    refuse(problems)
    if join:
        return _join(utterances, output, length)
    made = with_unique_ids([segment.utterance for segment in cuts.split(utterances, seconds, length)])
    lost = sum(bool(u.text) for u in utterances) - sum(bool(u.text) for u in made)
    return _write(output, made, [f"{lost:,} utterances were divided, and so lose their text."] if lost else [])


def _join(utterances: Sequence[Utterance], output: Path, length: float) -> Written:
    audio = Path(f"{output.resolve()}_audio")
    require_new(audio)
    try:
        if not (made := list(cuts.join(utterances, length, audio))):
            raise PhonolidError(f"No language has {length:g} s of audio. Choose fewer --seconds.")
        notes = [f"The audio is in {audio}."]
        if unused := {u.id for u in utterances}.difference(*(joined.clips for joined in made)):
            notes.append(f"Left over after the last whole cuts: {listed(list(unused))}.")
        if mixed := sum(joined.speakers > 1 for joined in made):
            notes.append(f"{mixed:,} cuts mix speakers, so test on this directory but do not train on it.")
        return _write(output, [joined.utterance for joined in made], notes)
    except BaseException:
        remove(audio)
        raise


def _write(output: Path, utterances: Sequence[Utterance], notes: list[str]) -> Written:
    return Written({output: write_data_dir(output, with_ends(utterances))}, notes)
