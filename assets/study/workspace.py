"""The paths of a workspace's files."""

import json
from dataclasses import dataclass
from pathlib import Path

from operadata.common.errors import InputError
from operadata.common.files import write_json

PARAMS, PIPELINE, LOCK, CODE = "params.yaml", "dvc.yaml", "dvc.lock", "code.yaml"
BLOCKS, CORRECTIONS = "blocks.csv", "corrections.csv"
METRICS, REPORT = "metrics.json", "results/index.html"
FIGURES, PROVENANCE = "results/figures", "results/provenance"
CURVES, NOT_RUN = "curves.csv", "not-run.json"


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls) -> Workspace:
        """Returns the workspace that contains the current directory."""
        if found := cls.around(Path.cwd()):
            return found[0]
        raise InputError(f"{Path.cwd()} is not inside a workspace. `operabench init DIR` makes one.")

    @classmethod
    def around(cls, folder: Path) -> list[Workspace]:
        """Returns the workspaces that contain the folder, innermost first."""
        return [cls(f) for f in (folder, *folder.parents) if (f / PARAMS).is_file() and (f / ".dvc").is_dir()]

    @property
    def local(self) -> Path:
        """The folder for this machine's own files, which neither git nor DVC tracks."""
        return self.root / ".operabench"

    def cache(self, kind: str) -> Path:
        return self.local / "cache" / kind

    def data(self, dataset: str) -> Path:
        return self.root / "data" / dataset

    def recompressed(self, dataset: str, condition: str = "") -> Path:
        return self.data(dataset) / "recompressed" / condition

    def rendered(self, dataset: str) -> Path:
        return self.root / "footage" / dataset

    def inventory(self, dataset: str) -> Path:
        return self.root / "inventory" / f"{dataset}.csv"

    def exclusions(self, dataset: str) -> Path:
        return self.root / "exclusions" / f"{dataset}.csv"

    def frozen(self, protocol: str) -> Path:
        return self.root / "frozen" / f"{protocol}.csv"

    def model(self, run: str) -> Path:
        return self.root / "models" / run

    def scores(self, run: str) -> Path:
        return self.root / "results" / "scores" / f"{run}.parquet"

    def embeddings(self, run: str) -> Path:
        return self.root / "results" / "embeddings" / f"{run}.parquet"

    def costs(self, run: str) -> Path:
        return self.root / "results" / "costs" / f"{run}.json"

    def imported(self, name: str) -> Path:
        return self.root / "imports" / f"{name}.csv"

    def table(self, name: str, suffix: str) -> Path:
        return self.root / "results" / "tables" / f"{name}{suffix}"

    def merged(self, stage: str) -> Path:
        """Returns the folder that holds the stage's outputs from the other side of a merge, until the stage reruns."""
        return self.local / "merged" / stage

    def listed(self, dataset: str) -> Path:
        """Returns the file that names the clips which were on this machine when the inventory was last written."""
        return self.local / "listed" / f"{dataset}.json"

    def failure(self, stage: str) -> Path:
        """Returns the file that holds the stage's last error message."""
        return self.local / "failures" / f"{stage}.txt"

    def checks(self, dataset: str) -> Path:
        """Returns the file that holds the last validation's results. It is written even if validation fails."""
        return self.local / "checks" / f"{dataset}.json"

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def location(self, dataset: str) -> Path | None:
        """Returns the path of the dataset's footage or manifest, or None if it is not on this machine."""
        recorded = self._locations().get(dataset)
        return self.root / recorded if recorded and (self.root / recorded).exists() else None

    def locate(self, dataset: str, path: Path) -> None:
        """Records where the dataset is on this machine."""
        recorded = self.relative(path) if path.is_relative_to(self.root) else str(path)
        write_json(self.local / "locations.json", self._locations() | {dataset: recorded})

    def _locations(self) -> dict[str, str]:
        path = self.local / "locations.json"
        return json.loads(path.read_bytes()) if path.exists() else {}
