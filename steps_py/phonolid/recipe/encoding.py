"""Stage 3, for a pretrained encoder: it hears the audio itself, where a recogniser reads features."""

from dataclasses import dataclass

from phonolid.base.errors import AudioError
from phonolid.corpus.reading import map_audio
from phonolid.decoder.speech import Speech
from phonolid.recipe.recognisers import RecogniserStep
from phonolid.recipe.tokenizing import Tokenize
from phonolid.system.encoder import EncoderSettings, EncoderTokenizer


@dataclass(frozen=True)
class Encode(Tokenize):
    recogniser: RecogniserStep
    settings: EncoderSettings
    checksum: str

    def tokenizer(self) -> EncoderTokenizer:
        return EncoderTokenizer(self.recogniser.load(), self.settings, self.checksum)

    def run(self, shard: int) -> None:
        chunks = list(self.features.read(shard))
        readable = {info.utterance for info, _ in chunks}
        utterances = [u for u in self.features.segments.utterances(shard) if u.id in readable]
        waveforms = []
        for utterance, own in map_audio(lambda u, audio: list(self.features.extract(u, audio)), utterances):
            if isinstance(own, AudioError):
                raise AudioError(f"{utterance.source.location}: {own}")
            waveforms += [extracted.speech.samples for extracted in own]
        speech = [Speech(own.features, own.kept, samples) for (_, own), samples in zip(chunks, waveforms, strict=True)]
        self.keep(shard, self.tokenizer().tokenize(speech))
