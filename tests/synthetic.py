"""A tiny corpus of made-up languages: formant-synthesised phones, in orders that differ by language."""

import zlib

import numpy as np
import soundfile
from scipy.signal import lfilter

RATE = 8000
FORMANTS = {
    "a": (750, 1250, 2500),
    "e": (480, 1900, 2600),
    "i": (280, 2300, 3000),
    "o": (480, 850, 2450),
    "u": (300, 700, 2200),
    "m": (250, 1200, 2000),
    "s": (3000, 3300, 3600),
    "f": (1300, 1900, 2500),
}
NOISY = "sf"
WORDS = {
    "aa": ["masa", "sama", "fame", "mase", "amo"],
    "no": ["sifi", "fisu", "isu", "misi", "efi"],  # a code that YAML would take for false
    "cc": ["omu", "fomo", "uso", "mufo", "oem"],
    "dd": ["efe", "sese", "eme", "afe", "ie"],
    "b1": ["iam", "fia", "uas"],
    "b2": ["mim", "eum", "oif"],
    "b3": ["sof", "aus", "emi"],
}
TARGETS, BACKGROUND = ("aa", "cc", "no"), ("b1", "b2", "b3")


def speak(language, speaker, take, words=7):
    """Samples and text."""
    traits = np.random.default_rng(zlib.crc32(speaker.encode()))
    pitch, size = traits.uniform(90, 220), traits.uniform(0.94, 1.06)
    random = np.random.default_rng(zlib.crc32(f"{language} {speaker} {take}".encode()))
    chosen = random.choice(WORDS[language], words).tolist()
    parts = [np.zeros(1200)]
    for word in chosen:
        for phone in word:
            length = int(RATE * random.uniform(0.07, 0.14))
            sound = random.standard_normal(length) if phone in NOISY else np.diff(np.arange(length + 1) * pitch // RATE)
            for hertz in FORMANTS[phone]:
                sound = lfilter([1], [1, -2 * 0.94 * np.cos(2 * np.pi * hertz * size / RATE), 0.94**2], sound)
            parts.append(
                (sound - sound.mean()) / sound.std() * (0.04 if phone in "sfm" else 0.1) * np.hanning(length) ** 0.2
            )
        parts.append(np.zeros(int(RATE * random.choice([0, 0.15]))))
    samples = np.concatenate([*parts, np.zeros(1200)])
    return (samples + 0.001 * random.standard_normal(len(samples))).astype(np.float32), " ".join(chosen)


def write_speech(path, language, speaker="someone", take=0, words=7):
    samples, text = speak(language, speaker, take, words)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, "PCM_16")
    return text


def write_set(root, name, languages, speakers, takes):
    """The data directory `root/data/name`, with paths that start at `root`."""
    tables = {"wav.scp": [], "utt2spk": [], "utt2lang": [], "text": []}
    for language in languages:
        for speaker in (f"{name}_{language}{n}" for n in range(speakers)):
            for take in range(takes):
                key = f"{speaker}-{take}"
                text = write_speech(root / "audio" / f"{key}.wav", language, speaker, take)
                for table, value in zip(tables.values(), (f"audio/{key}.wav", speaker, language, text), strict=True):
                    table.append(f"{key} {value}\n")
    (root / "data" / name).mkdir(parents=True)
    for table, lines in tables.items():
        (root / "data" / name / table).write_text("".join(lines))


def write_corpus(root):
    write_set(root, "train", TARGETS, 6, 3)
    write_set(root, "test", TARGETS, 4, 2)
    write_set(root, "others", BACKGROUND, 2, 3)
    write_set(root, "extra", ["dd"], 4, 2)
