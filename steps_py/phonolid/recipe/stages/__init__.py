"""The stages' titles, by number."""

STAGES = (
    "data",
    "features",
    "phone recognisers",
    "graphs and decoding",
    "target-aware grammars",
    "decoding with them",
    "scorers",
    "back ends and calibration",
    "evaluation",
    "export",
)
