"""The steps of stages 0 to 5 that a configuration asks for: from data directories to counts."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.nnet.training import NetworkShape
from phonolid.kaldi import imported
from phonolid.models.talm import GrammarShape
from phonolid.recipe import schema
from phonolid.recipe.config import Experiment
from phonolid.recipe.data import Segments
from phonolid.recipe.data_sets import DataSubset, expand
from phonolid.recipe.decoding import Decode
from phonolid.recipe.encoding import Encode
from phonolid.recipe.features import Features
from phonolid.recipe.grammars import PhoneWeights
from phonolid.recipe.graphs import Graphs
from phonolid.recipe.kaldi_check import KaldiCheck
from phonolid.recipe.labelled import Labelled
from phonolid.recipe.labels import Labels
from phonolid.recipe.network import TrainNetwork
from phonolid.recipe.overlap import Heard
from phonolid.recipe.phone_error import PhoneError
from phonolid.recipe.pronounce import METHODS, Pronounce
from phonolid.recipe.recognisers import (
    Bundled,
    Imported,
    Merged,
    Monophones,
    RecogniserStep,
    Triphones,
    bundled_recogniser,
)
from phonolid.recipe.selection import Selection
from phonolid.recipe.sources import Sources
from phonolid.recipe.step import Step, digest
from phonolid.recipe.tokenizing import Tokenize
from phonolid.recipe.transcribed import Transcribed
from phonolid.system.bundle import find_bundle

AnyStep = TypeVar("AnyStep", bound=Step)


class FrontPlan:
    def __init__(self, experiment: Experiment, sources: Sources) -> None:
        self.experiment, self.config, self.sources = experiment, experiment.config, sources
        self.steps: dict[str, Any] = {}
        self.phone_errors: dict[str, PhoneError] = {}
        self.training: dict[str, Heard] = {}
        """Every data set that anything learns from."""
        self.tokenizers = dict(self.config.tokenizers)
        self._own_features: dict[str, FeatureSettings] = {}

    def add(self, kind: type[AnyStep], name: str, stage: int, *fields: Any) -> AnyStep:
        """The step of that name. If a base experiment has finished the same work, its folder is used."""
        if name not in self.steps:
            own = kind(self.experiment.folder / name, stage, *fields)
            in_bases = (replace(own, folder=Path("exp", base, name)) for base in self.experiment.bases)
            finished = (step for step in in_bases if not step.why_stale())
            self.steps[name] = own if own.published else next(finished, own)
        return self.steps[name]

    def segments(self, leaf: DataSubset) -> Segments:
        digests = self.sources.digests(selection := Selection(leaf.folder, leaf.languages))
        joined_by = digests.labels if leaf.join else None
        return self.add(Segments, f"data/{leaf.name}/audio", 0, selection, digests.audio, leaf.cut, joined_by)

    def labels(self, leaf: DataSubset, *needs: str) -> Labels:
        segments = self.segments(leaf)
        labels = self.sources.digests(segments.selection, *needs).labels
        return self.add(Labels, f"data/{leaf.name}/labels", 0, segments.selection, segments, labels, self.config.labels)

    def features(self, leaf: DataSubset, recogniser: str | None = None) -> Features:
        settings = self._feature_settings(recogniser) if recogniser else self.config.features
        name = leaf.full_name if settings == self.config.features else f"{leaf.full_name}+{recogniser}"
        return self.add(Features, f"features/{name}", 1, self.segments(leaf), settings, leaf.augment)

    def learn_from(self, leaves: Iterable[DataSubset], recogniser: str | None = None) -> None:
        self.training |= {leaf.full_name: Heard(self.labels(leaf), self.features(leaf, recogniser)) for leaf in leaves}

    def recogniser(self, name: str) -> RecogniserStep:
        own, folder = self.config.recognisers[name], f"recognisers/{name}/model"
        step: RecogniserStep
        if folder in self.steps:
            return self.steps[folder]
        match own:
            case schema.MonophoneSettings():
                self.learn_from(expand(self.config, own.train))
                transcribed = self._transcribed(own.train, own)
                step = self.add(Monophones, folder, 2, transcribed, own.cepstra, own.gaussians, own.most_phones)
            case schema.TriphoneSettings():
                start = self.recogniser(own.start)
                assert isinstance(start, Monophones)
                shared = start.data, start.cepstra, own.gaussians, start.most_phones
                step = self.add(Triphones, folder, 2, *shared, start, own.leaves, own.transform == "lda_mllt")
            case schema.MergedSettings():
                return self.add(Merged, folder, 2, tuple((part, self.recogniser(part)) for part in own.parts))
            case schema.ImportedSettings():
                phones = own.phones or own.dir / "phones.txt"
                optional = [own.dir / file for file in imported.OPTION_FILES]
                files = self.sources.file_digest((own.dir / "final.mdl", own.dir / "tree", phones), optional)
                return self.add(Imported, folder, 2, own.dir, phones, files, self._feature_settings(name), own.silences)
            case schema.BundledSettings():
                bundle = find_bundle(own.model)
                return self.add(Bundled, folder, 2, bundle, self.sources.file_digest((bundle,)), own.name)
            case schema.NetworkSettings():
                leaves = expand(self.config, [data for teacher in own.teachers for data in self._origin(teacher).train])
                perturbed = {
                    leaf.name: self.features(leaf._replace(augment=own.augment)) for leaf in leaves if own.augment
                }
                shape = NetworkShape(**own.model_dump(include=set(NetworkShape.model_fields)))
                step = self.add(TrainNetwork, folder, 2, tuple(map(self.recogniser, own.teachers)), perturbed, shape)
        if (origin := self._origin(name)).held_out:
            held_out = self._transcribed(origin.held_out, origin)
            self.phone_errors[name] = self.add(PhoneError, f"recognisers/{name}/held_out", 2, step, held_out)
        return step

    def phone_weights(self, tokenizer: schema.TokenizerSettings) -> PhoneWeights:
        """From 1-best phones with no grammar, on the grammar's data."""
        data = (tokenizer.grammar and tokenizer.grammar.data) or self.config.train
        kept = {"recogniser", "decoder", "ignore", "search"}
        plain = schema.TokenizerSettings(order=1, **tokenizer.model_dump(include=kept))
        name = f"{plain.recogniser}+plain-{digest(plain.model_dump(mode='json'))[:6]}"
        self.tokenizers[name] = plain
        self.learn_from(leaves := expand(self.config, data), plain.recogniser)
        return self.add(PhoneWeights, f"grammars/{name}/{'+'.join(data)}", 4, self.labelled(leaves, [name], "utt2lang"))

    def decode(self, name: str, leaf: DataSubset) -> Tokenize:
        own = self.tokenizers[name]
        recogniser, features = self.recogniser(own.recogniser), self.features(leaf, own.recogniser)
        folder = f"tokenizers/{name}"
        counts = f"{folder}/decode/{leaf.full_name}"
        if own.encoder:
            checksum = self.sources.encoder_checksum(own.encoder)
            return self.add(Encode, counts, 3, features, recogniser, own.encoder, checksum)
        weights = self.phone_weights(own) if own.grammar else None
        shape = GrammarShape(kind=own.grammar.kind, top=own.grammar.top) if own.grammar else None
        graph_stage, stage = (4, 5) if own.grammar else (3, 3)
        graphs = self.add(Graphs, f"{folder}/graphs", graph_stage, recogniser, own.scale, own.ignore, weights, shape)
        if own.decoder == "fused":
            self.add(KaldiCheck, f"{folder}/check", stage, graphs, features)
        search = own.search if own.decoder == "kaldi" else None
        return self.add(Decode, counts, stage, features, graphs, own.counting(), search)

    def labelled(self, leaves: Iterable[DataSubset], tokenizers: Sequence[str], *needs: str) -> tuple[Labelled, ...]:
        def decoded(leaf: DataSubset) -> tuple[tuple[str, Tokenize], ...]:
            return tuple((name, self.decode(name, leaf)) for name in tokenizers)

        return tuple(Labelled(leaf.full_name, self.labels(leaf, *needs), decoded(leaf)) for leaf in leaves)

    def _origin(self, name: str) -> schema.MonophoneSettings:
        """The monophone recogniser whose data and phones a later one shares."""
        match own := self.config.recognisers[name]:
            case schema.TriphoneSettings():
                return self._origin(own.start)
            case schema.NetworkSettings():
                return self._origin(own.teachers[0])
        assert isinstance(own, schema.MonophoneSettings)
        return own

    def _transcribed(self, names: Sequence[str], settings: schema.MonophoneSettings) -> tuple[Transcribed, ...]:
        method, voice = settings.pronunciations, settings.voice
        needs = ["text", *["utt2lang"] * (method == "espeak" and not voice)]
        label = method if method in METHODS and not voice else f"{Path(method).stem}-{digest([method, voice])[:6]}"
        made = []
        for leaf in expand(self.config, names):
            selection = self.segments(leaf).selection
            text, version = self.sources.digests(selection, *needs).text, self.sources.pronunciation_version(method)
            folder = f"pronunciations/{leaf.name}/{label}"
            pronounce = self.add(Pronounce, folder, 2, selection, text, method, version, voice)
            made.append(Transcribed(leaf.name, self.features(leaf), pronounce))
        return tuple(made)

    def _feature_settings(self, recogniser: str) -> FeatureSettings:
        own = self.config.recognisers[recogniser]
        if recogniser not in self._own_features:
            try:
                if own.kind == "imported":
                    self._own_features[recogniser] = imported.feature_settings(own.dir, own.mfcc_conf)
                elif own.kind == "bundled":
                    self._own_features[recogniser] = bundled_recogniser(find_bundle(own.model), own.name).features
            except PhonolidError as error:
                self.sources.note(error)
        return self._own_features.get(recogniser, self.config.features)
