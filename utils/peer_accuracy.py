"""The error of some models beside that of Whisper tiny and base, on the same clips and among the same languages.

python utils/peer_accuracy.py --model world --model world-neural data/world/test_commonvoice data/world/test_voxlingua

The data directories are pooled. Whisper's answers are kept in exp/peers, since they take most of the time.
"""

import hashlib
import subprocess
import tempfile
from pathlib import Path

import click
import soundfile
from benchmarks.material import WAV_RATE, read_clips
from benchmarks.peers import PEERS, Posteriors, forced_error, read_posteriors, shared_languages, whisper_command

import phonolid
from phonolid.base.files import replacing

LONG_SECONDS = 10


def whisper_answers(size: str, paths: list[Path]) -> list[Posteriors]:
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    if not (output := PEERS / f"{size}-{digest.hexdigest()[:12]}.jsonl").exists():
        with replacing(output) as unfinished:
            subprocess.run([*whisper_command(size, "faster-whisper", unfinished), *paths], check=True)
    return read_posteriors(output)


@click.command(help=__doc__)
@click.argument("data", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=["world"], show_default=True)
def main(data: tuple[Path, ...], models: tuple[str, ...]) -> None:
    clips = read_clips(data)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{n}.wav") for n in range(len(clips))]
        for path, (_, samples) in zip(paths, clips, strict=True):
            soundfile.write(path, samples, WAV_RATE)
        answers = {name: [r.posteriors for r in phonolid.load(name).identify_files(paths)] for name in models}
        answers |= {f"Whisper {size}": whisper_answers(size, paths) for size in ("tiny", "base")}
    languages = shared_languages(*answers.values())
    print(f"Error in %, among the {len(languages)} languages that all know")
    for title, seconds in {"all clips": 0, f"{LONG_SECONDS} s or more": LONG_SECONDS}.items():
        rows = [n for n, (_, samples) in enumerate(clips) if len(samples) >= seconds * WAV_RATE]
        for name, posteriors in answers.items():
            error = forced_error([posteriors[n] for n in rows], [clips[n][0] for n in rows], languages)
            print(f"{title:<14} {name:<16} {error}")


if __name__ == "__main__":
    main()
