"""The steps of stage 0, for each data set."""

from functools import cached_property

from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.stages.s0_data.labels import Labels
from phonolid.recipe.stages.s0_data.languages import LanguageNames
from phonolid.recipe.stages.s0_data.segments import Segments
from phonolid.recipe.stages.s0_data.selection import Selection
from phonolid.recipe.stages.stage import Stage


class DataStage(Stage):
    number = 0

    def selection(self, subset: DataSubset) -> Selection:
        return Selection(subset.folder, subset.languages)

    def segments(self, subset: DataSubset) -> Segments:
        digests = self.sources.digests(selection := self.selection(subset))
        joined_by = digests.labels if subset.join else None
        step = Segments(selection=selection, audio=digests.audio, cut=subset.cut, joined_by=joined_by)
        return self.add(f"data/{subset.name}/audio", step)

    def labels(self, subset: DataSubset, *tables: str) -> Labels:
        """`tables` are the optional files, such as `utt2lang`, that the directory must have."""
        digests = self.sources.digests(self.selection(subset), *tables)
        languages = {label: self.language_of(label) for label in digests.languages}
        step = Labels(segments=self.segments(subset), labels=digests.labels, languages=languages)
        return self.add(f"data/{subset.name}/labels", step)

    def why_absent(self, name: str) -> str | None:
        """Of a test set that is passed over."""
        data = self.config.data[name]
        if data.optional and data.dir and self.sources.lacks(data.dir):
            return f"{data.dir} does not exist"
        if len(data.of) == 1 and (reason := self.why_absent(data.of[0])):
            return reason
        steps = [self.segments(subset) for subset in self.config.subsets([name])]
        if all(step.folder not in self.context.graph.stale and step.is_empty() for step in steps):
            return f"no language has {steps[0].cut:g} s of audio"
        return None

    @cached_property
    def language_of(self) -> LanguageNames:
        subsets = self.config.subsets(self.config.train + self.config.development)
        labels = (label for subset in subsets for label in self.sources.digests(self.selection(subset)).languages)
        return LanguageNames(self.config.labels, labels)
