"""A study's parameters, as typed models."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, ValidationInfo, model_validator

from detectors.data.conditions import ConditionSettings
from detectors.recipe import Recipe
from detectors.recipes.parsing import parse_recipe
from operadata.forgers.registry import FORGERS, forger_names
from operadata.layouts import LAYOUTS
from operadata.settings import Count, FaceSettings, ForgeSettings, Generator, Role, Sampling, Settings, SplitSettings
from reports.paper_rows import Papers

NAME_PATTERN = r"^[A-Za-z][A-Za-z0-9_-]{0,59}$"
RESERVED = re.compile(
    "real|fake|none|face-models|(detector|weights)-.*"
    "|render|forge|extract|recompress|group|split|validate|audit|train|score|imported|report",
    re.IGNORECASE,
)
"""A generator's name is also a folder of `videos/` and a key of `code.yaml`, where these are taken."""
ROLES: tuple[Role, ...] = ("pretrain", "target", "test")


def require(name: object, known: Iterable[str], what: str) -> None:
    """Raises `ValueError`, listing the known names, if `name` is not among them."""
    if name not in list(known):
        raise ValueError(f"{what} {name!r} is not one of: {', '.join(known) or '(none)'}")


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("it lists a value twice")
    return values


def _typed_recipe(values: Any, info: ValidationInfo) -> Recipe:
    if not (isinstance(values, dict) and isinstance(values.get("detector"), str)):
        raise ValueError("a recipe is a mapping that names a `detector`")
    return parse_recipe(values, info.context["root"] if info.context else Path())


Name = Annotated[str, Field(pattern=NAME_PATTERN)]
Names = Annotated[list[str], AfterValidator(_distinct)]


class Rendering(Settings):
    style: Literal["opera", "plain"]
    identities: Annotated[int, Field(ge=1, le=1000)] = 8
    seconds: Annotated[float, Field(ge=1, le=60)] = 4.0
    seed: Annotated[int, Field(ge=0)] = 0


class Dataset(Settings):
    layout: str | None = None
    options: dict[str, str] = Field(default_factory=dict)
    render: Rendering | None = None
    role: Role = "target"
    forge: Names = Field(default_factory=list)
    transcode: bool = False
    fakes_from: str | None = None
    """Another dataset whose ready-made fakes are used, because this one has none."""
    match_faces: bool | None = None
    whole_recordings: bool = False
    """Whether all the passages of a file stay in one split."""
    show_faces: bool | None = None
    """Whether the report may show its crops. By default, only if it is rendered."""
    licence: str = ""
    consent: str = ""
    credit: str = ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.layout and self.render:
            raise ValueError("give `layout` or `render`, not both")
        if self.layout:
            require(self.layout, LAYOUTS, "the layout")
        if self.fakes_from and self.built:
            raise ValueError("a dataset that borrows its fakes takes neither `forge` nor `transcode`")
        return self

    @property
    def built(self) -> bool:
        """Whether its clips are transcoded, and perhaps forged, before extraction."""
        return bool(self.forge) or self.transcode

    @property
    def faces_shown(self) -> bool:
        return bool(self.render) if self.show_faces is None else self.show_faces

    @property
    def embeds_faces(self) -> bool:
        return (
            (self.layout is not None and LAYOUTS[self.layout].match_faces)
            if self.match_faces is None
            else self.match_faces
        )


class Protocol(Settings):
    pretrain: Names | None = None
    target: Names | None = None
    test: Names | None = None
    split: SplitSettings = SplitSettings()
    frames: Sampling = Sampling()
    methods: Names | None = None
    scored_crops: Count | None = None
    """The maximum number of crops that are scored in a validation or test clip."""
    balanced: bool = False
    """Whether validation and test sets hold as many fake crops as real ones."""
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1), AfterValidator(_distinct)] = (
        Field(default_factory=lambda: [0])
    )

    def roles(self, datasets: Mapping[str, Dataset]) -> dict[str, Role]:
        """A protocol that names any dataset uses only those it names; otherwise each dataset has its own `role`."""
        named = {name: role for role in ROLES for name in getattr(self, role) or []}
        return named or {name: dataset.role for name, dataset in datasets.items()}


class Compute(Settings):
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    gpus: Annotated[list[Annotated[int, Field(ge=0)]], AfterValidator(_distinct)] = Field(default_factory=list)
    """The numbers of the local GPUs to use. By default, all."""
    models_per_gpu: Annotated[int, Field(ge=1, le=16)] = 1
    """How many models share a local GPU. Small models cannot keep a large GPU busy alone."""
    ray_address: str | None = None


class Import(Settings):
    """Describes scores that were made elsewhere."""

    protocol: str
    datasets: Annotated[Names, Field(min_length=1)]
    shown_as: str | None = None
    """Its name in the tables, where that is not a valid key, such as `F3Net_v1.2`."""
    supervision: str = "not stated"
    pretraining: str = "not stated"
    trained_on: str = "not stated"


class Study(Settings):
    note: str = ""
    """Shown at the top of the report, for example to say how the study departs from a paper."""
    faces: FaceSettings
    forging: ForgeSettings
    generators: dict[Name, Generator] = Field(default_factory=dict)
    datasets: dict[Name, Dataset]
    protocols: dict[Name, Protocol]
    recipes: dict[Name, Annotated[InstanceOf[Recipe], BeforeValidator(_typed_recipe)]]
    runs: Annotated[dict[str, Annotated[Names, Field(min_length=1)]], Field(min_length=1)]
    conditions: ConditionSettings = ConditionSettings(families=[])
    """Without this section, only clean crops are scored."""
    ablations: dict[Name, Annotated[Names, Field(min_length=2)]] = Field(default_factory=dict)
    papers: Papers = Papers()
    imports: dict[Name, Import] = Field(default_factory=dict)
    compute: Compute = Compute()
    tracking: Literal["mlflow", "tensorboard"] | None = None

    def samplings(self, protocols: Iterable[str]) -> tuple[Sampling, ...]:
        """Returns the frame samplings to extract from a dataset that these protocols use."""
        return tuple(sorted({self.protocols[name].frames for name in protocols} or {Sampling()}, key=repr))

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for name, generator in self.generators.items():
            if not generator.command:
                adapters = [key for key, forger in FORGERS.items() if forger.external]
                require(name, adapters, "generators: without a `command`, the generator")
            elif name in FORGERS or RESERVED.fullmatch(name):
                raise ValueError(f"generators.{name}: OperaBench uses that name, so give the command another")
        for name, protocol in self.protocols.items():
            named = [dataset for role in ROLES for dataset in getattr(protocol, role) or []]
            for dataset in named:
                require(dataset, self.datasets, f"protocols.{name}: the dataset")
                if named.count(dataset) > 1:
                    raise ValueError(f"protocols.{name}: {dataset} has two roles")
        for name, dataset in self.datasets.items():
            for forger in dataset.forge:
                require(forger, forger_names(self.generators), f"datasets.{name}.forge: the forger")
            if dataset.fakes_from:
                lenders = [
                    other for other, settings in self.datasets.items() if not (settings.fakes_from or settings.built)
                ]
                require(dataset.fakes_from, lenders, f"datasets.{name}.fakes_from: the dataset")
        for name, imported in self.imports.items():
            require(imported.protocol, self.protocols, f"imports.{name}: the protocol")
            for used in imported.datasets:
                require(used, self.protocols[imported.protocol].roles(self.datasets), f"imports.{name}: the dataset")
            if name in self.recipes:
                raise ValueError(f"imports.{name}: a recipe has that name")
        for name in self.conditions.protocols or ():
            require(name, self.protocols, "conditions.protocols: the protocol")
        for name in self.runs:
            require(name, self.protocols, "runs: the protocol")
        for section, lists in (("runs", self.runs), ("ablations", self.ablations)):
            for name, recipes in lists.items():
                for recipe in recipes:
                    known = [*self.recipes, *(self.imports if section == "ablations" else ())]
                    require(recipe, known, f"{section}.{name}: the recipe")
        for recipe in self.conditions.clean_only:
            require(recipe, self.recipes, "conditions.clean_only: the recipe")
        for key, recipe in self.papers.recipes():
            if key == "sdda.alphas":
                require(
                    recipe, [n for n, r in self.recipes.items() if r.detector == "sdda"], f"papers.{key}: the recipe"
                )
            require(recipe, [*self.recipes, *self.imports], f"papers.{key}: the recipe")
        for name in self.recipes:
            self._check_ancestors([name])
        return self

    def _check_ancestors(self, chain: list[str]) -> None:
        """Checks the parents of the last recipe in `chain`, and theirs. Each recipe in it builds on the next."""
        child = self.recipes[chain[-1]]
        for key, name in child.parents.items():
            where = f"recipes.{chain[-1]}.{key}"
            require(name, self.recipes, f"{where}: the recipe")
            if name in chain:
                raise ValueError(f"{where}: the recipes depend on each other in a cycle")
            parent = self.recipes[name]
            require(parent.detector, child.parent_types(key), f"{where}: the detector of {name},")
            for setting in child.architecture if key == "start_from" else ():
                if getattr(child, setting) != getattr(parent, setting):
                    raise ValueError(f"{where}: {name} has another `{setting}`")
            if child.one_class and not parent.one_class:
                raise ValueError(f"{where}: {name} trains on true fakes, so a one-class recipe cannot build on it")
            if child.train_on == "pretrain" and parent.train_on != "pretrain":
                raise ValueError(
                    f"{where}: a recipe that trains on `pretrain` cannot build on one that trains on `target`"
                )
            self._check_ancestors([*chain, name])
