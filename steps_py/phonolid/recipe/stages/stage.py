"""What the planners of all stages share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from phonolid.recipe.engine.graph import StepGraph
from phonolid.recipe.engine.step import Step

if TYPE_CHECKING:  # jobs import the stages too, and need neither
    from phonolid.recipe.config.schema import Config
    from phonolid.recipe.stages.s0_data.sources import Sources


class Context(NamedTuple):
    config: Config
    sources: Sources
    graph: StepGraph


@dataclass
class Stage:
    """Its methods return steps, and add them to the graph. So only what a later stage asks for is ever built."""

    context: Context
    number: ClassVar[int]

    def __post_init__(self) -> None:
        self.config, self.sources = self.context.config, self.context.sources

    def add[AnyStep: Step](self, folder: str, step: AnyStep) -> AnyStep:
        return self.context.graph.add(folder, step, self.number)
