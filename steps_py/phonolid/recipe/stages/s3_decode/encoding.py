"""A pretrained encoder in place of a decoder. It reads the audio itself, where a recogniser reads features."""

from dataclasses import dataclass

from phonolid.base.errors import AudioError
from phonolid.corpus.reading import map_audio
from phonolid.decoder.nnet.whisper import EncoderSettings
from phonolid.decoder.speech import Speech
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s1_features import Features
from phonolid.recipe.stages.s2_recognisers.distillation import encoder_checksum
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.system.encoder import EncoderTokenizer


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
        for utterance, extracted in map_audio(lambda u, audio: list(self.features.extract(u, audio)), utterances):
            if isinstance(extracted, AudioError):
                raise AudioError(f"{utterance.source.location}: {extracted}")
            waveforms += [chunk.speech.samples for chunk in extracted]
        speech = [Speech(s.features, s.kept, samples) for (_, s), samples in zip(chunks, waveforms, strict=True)]
        self.keep(shard, self.tokenizer().tokenize(speech))


def plan_encoding(
    sources: Sources, settings: EncoderSettings, recogniser: RecogniserStep, features: Features
) -> Encode:
    checksum = encoder_checksum(sources, settings)
    return Encode(features=features, recogniser=recogniser, settings=settings, checksum=checksum)
