"""Which parts of a configuration combine. docs/configuration.md has the same rules as a table."""

import graphlib
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from phonolid.base.errors import suggest
from phonolid.base.settings import Settings
from phonolid.base.yaml_file import Location
from phonolid.models.parts import Backend, ScoreKind, find_parts
from phonolid.recipe import schema
from phonolid.recipe.data_sets import expand
from phonolid.recipe.schema import Config

Problems = Iterator[tuple[Location, str]]
_REFERENCES = {
    "data": ("of", "train", "development", "test", "held_out", "data", "backend_data", "background"),
    "recognisers": ("start", "parts", "teachers", "recogniser"),
    "tokenizers": ("tokenizers", "tokenizer"),
    "systems": ("fuse", "evaluate", "systems", "system"),
}


def broken_references(config: Config) -> Problems:
    references = list(_references(config, ()))
    for section in _REFERENCES:
        defined, needs = getattr(config, section), graphlib.TopologicalSorter[str]()
        for location, name in ((location, name) for location, own, name in references if own == section):
            if name not in defined:
                yield location, f"'{name}' is not under `{section}`. {suggest(name, defined)}"
            elif location[0] == section:
                needs.add(str(location[1]), name)
        try:
            needs.prepare()
        except graphlib.CycleError as error:
            yield (section, error.args[1][0]), f"it depends on itself ({' → '.join(error.args[1])}). Break the circle."


def _references(value: Any, location: Location) -> Iterator[tuple[Location, str, str]]:
    """Each use of a name: where, which section should define it, and the name."""
    if isinstance(value, str):
        key = location[-2] if isinstance(location[-1], int) else location[-1]
        is_free_text = location[0] == "labels" or "options" in location
        yield from (
            (location, section, value) for section, keys in _REFERENCES.items() if key in keys and not is_free_text
        )
    elif isinstance(value, Settings | Mapping | tuple):
        for key, item in enumerate(value) if isinstance(value, tuple) else dict(value).items():
            yield from _references(item, (*location, key))


def broken_rules(config: Config) -> Problems:
    sections: dict[str, Any] = {"data": _data, "recognisers": _recogniser, "tokenizers": _tokenizer, "systems": _system}
    for section, check in sections.items():
        problems = [
            ((section, name), text) for name, own in getattr(config, section).items() for text in check(config, own)
        ]
        yield from problems
        if problems and section == "data":
            return
    for n, experiment in enumerate(config.experiments):
        yield from ((("experiments", n), text) for text in _experiment(config, experiment))
    if config.export:
        for name in config.tokenizers_of(config.export.system):
            if config.tokenizers[name].decoder != "fused":
                yield ("export",), f"a bundle works without Kaldi, so the tokenizer '{name}' needs `decoder: fused`."


def _data(config: Config, own: schema.DataSet) -> Iterator[str]:
    if (own.dir is None) == (not own.of):
        yield "give either `dir`, a data directory, or `of`, other data sets."
    if own.join and not own.cut:
        yield "`join` needs `cut`, the length in seconds to join clips into."


def _recogniser(config: Config, own: schema.RecogniserSettings) -> Iterator[str]:
    others = config.recognisers
    match own:
        case schema.MonophoneSettings():
            if own.cepstra > config.features.cepstra:
                yield f"it takes {own.cepstra} cepstra, but `features` has {config.features.cepstra}. Raise that."
            if any(leaf.cut or leaf.augment for leaf in expand(config, own.train + own.held_out)):
                yield "its data must keep its transcripts, so it cannot use `cut` or `augment`."
        case schema.TriphoneSettings() if others[own.start].kind not in ("monophone", "triphone"):
            yield "`start` must be a monophone or triphone recogniser."
        case schema.MergedSettings():
            cepstra = {part.cepstra if (part := others[name]).kind == "monophone" else None for name in own.parts}
            if len(cepstra) > 1 or None in cepstra:
                yield "`parts` must be monophone recognisers with the same `cepstra`."
        case schema.NetworkSettings():
            first, *rest = (others[name].kind for name in own.teachers)
            if first != "monophone" or not {"monophone", "triphone"}.issuperset(rest):
                yield "the first of `teachers` must be a monophone recogniser, and the others monophone or triphone."


def _tokenizer(config: Config, own: schema.TokenizerSettings) -> Iterator[str]:
    kind = config.recognisers[own.recogniser].kind
    if kind in ("triphone", "imported") and own.decoder != "kaldi":
        yield f"only Kaldi decodes with a recogniser of kind {kind}. Set `decoder: kaldi`."
    if kind in ("network", "bundled") and own.decoder != "fused":
        yield f"only the fused decoder runs a recogniser of kind {kind}. Set `decoder: fused`."
    if own.durations and own.counts != "best":
        yield "`durations` tags the phones of one path, so it needs `counts: best`."
    if "search" in own.model_fields_set and own.decoder != "kaldi":
        yield "the fused decoder is exact and has no beams. Remove `search`, or set `decoder: kaldi`."
    if own.encoder and (kind not in ("network", "bundled") or own.grammar):
        yield "`encoder` needs a network recogniser, to find the speech, and takes no `grammar`."


def _system(config: Config, own: schema.SystemSettings) -> Iterator[str]:
    if bool(own.fuse) == bool(own.tokenizers):
        yield "give either `tokenizers`, or `fuse` with other systems."
        return
    if own.score_kind not in own.chosen_backend.accepts:
        front = "fuse" if own.fuse else own.scorer.kind + " with background" * bool(own.background)
        fitting = " and ".join(_backends_for(own.score_kind))
        yield f"{front} combines with the back ends {fitting}, not {own.chosen_backend.kind}."
    if own.fuse and (extra := own.model_fields_set & {"scorer", "train", "backend_data", "languages"}):
        yield f"a fusion learns on `development` from its members' scores, and takes no `{min(extra)}`."
    if any(not set(own.background) <= set(config.systems[member].background) for member in own.fuse):
        yield "a fusion's `background` must also be that of each member."
    for name in own.tokenizers:
        if config.tokenizers[name].encoder and own.scorer.needs_ngrams:
            yield f"the encoder '{name}' gives no n-grams, which {own.scorer.kind} needs. Set `scorer: lda`."
        elif config.tokenizers[name].order < own.scorer.order:
            yield f"its scorer has order {own.scorer.order}. Raise the `order` of the tokenizer '{name}' to that."
    learns_from = (own.train or config.train) + own.backend_data + own.background + config.development
    if any(leaf.join for leaf in expand(config, learns_from)):
        yield "joined cuts mix speakers across folds, so they can be tested on but not learnt from."


def _backends_for(scores: ScoreKind) -> list[str]:
    backends = sorted(find_parts(Backend), key=lambda backend: backend.default_for != scores)
    return [
        kind
        for backend in backends
        if scores in backend.accepts
        for kind in get_args(backend.model_fields["kind"].annotation)
    ]


def _experiment(config: Config, own: schema.ExperimentSettings) -> Iterator[str]:
    match own:
        case schema.Sweep():
            for name in own.systems:
                grammars = [config.tokenizers[tokenizer].grammar for tokenizer in config.systems[name].tokenizers]
                if not grammars or not all(grammar and grammar.top for grammar in grammars):
                    yield f"every tokenizer of '{name}' needs a topt or topt_talm grammar to be swept."
        case schema.PhoneSources():
            tokenizer = config.tokenizers[own.tokenizer]
            if not tokenizer.grammar or config.recognisers[tokenizer.recogniser].kind != "merged":
                yield f"'{own.tokenizer}' needs a merged recogniser and a grammar."
        case schema.Suites() if any(config.tokenizers[name].encoder for name in own.tokenizers):
            yield "the suites model n-grams, which an encoder does not give."
        case schema.Suites() if any(config.tokenizers[name].order < own.scorer.order for name in own.tokenizers):
            yield f"its scorer has order {own.scorer.order}. Raise its tokenizers' `order` to that."
