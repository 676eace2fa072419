"""Initial and trained weights. The architecture comes from the job, as it may be a user's code."""

from collections.abc import Iterator, Mapping

from genbounds.core.arrays import Weights
from genbounds.networks.network import Architecture, Checkpoint, Network
from genbounds.store.hdf5 import Stored
from genbounds.store.origin import Origin


class InitialFile(Stored):
    """It has the group ``initial``."""

    def save(self, weights: Weights, origin: Origin) -> None:
        self.write({"initial": weights}, {}, origin)

    def weights(self) -> Weights:
        return self.group("initial")

    def load(self, architecture: Architecture) -> Network:
        return Network(architecture, self.weights())


class CheckpointFile(Stored):
    """It has the groups ``initial``, ``final``, ``curve`` and ``snapshots/EPOCH``."""

    def save(self, checkpoint: Checkpoint, origin: Origin) -> None:
        groups: dict[str, object] = {
            "initial": checkpoint.initial,
            "final": checkpoint.network.weights,
            "curve": checkpoint.curve,
        }
        if checkpoint.snapshots:
            groups["snapshots"] = {str(epoch): w for epoch, w in checkpoint.snapshots.items()}
        outcome = {"status": checkpoint.status, "epochs": checkpoint.epochs}
        self.write(groups, outcome | {"trainer": checkpoint.trainer}, origin)

    def save_snapshot(self, of: "CheckpointFile", epoch: int, origin: Origin) -> None:
        """Save the other file as it would be had its training ended after this epoch."""
        epochs, weights = min(epoch, of.attribute("epochs")), of.weights_after(epoch)
        status = "converged" if epochs < of.attribute("epochs") else of.attribute("status")
        groups = {"initial": of.group("initial"), "final": weights, "curve": {}}
        outcome = {"status": status, "epochs": epochs, "trainer": of.attribute("trainer")}
        self.write(groups, outcome, origin)

    def weights_after(self, epoch: int) -> Weights:
        """Return the final weights if training had ended by then."""
        return _Snapshots(self)[epoch] if epoch < self.attribute("epochs") else self.final_weights()

    def final_weights(self) -> Weights:
        return self.group("final")

    def load(self, architecture: Architecture) -> Checkpoint:
        return Checkpoint(
            Network(architecture, self.final_weights()),
            initial=self.group("initial"),
            status=self.attribute("status"),
            epochs=self.attribute("epochs"),
            curve=self.group("curve"),
            snapshots=_Snapshots(self),
            trainer=self.attribute("trainer"),
        )


class _Snapshots(Mapping[int, Weights]):
    """Each is read when it is asked for, as all of them together may not fit in memory."""

    def __init__(self, file: Stored) -> None:
        self._file = file
        self._epochs = list(map(int, file.names("snapshots"))) if "snapshots" in file else []

    def __getitem__(self, epoch: int) -> Weights:
        if epoch not in self._epochs:
            raise KeyError(epoch)
        return self._file.group(f"snapshots/{epoch}")

    def __iter__(self) -> Iterator[int]:
        return iter(self._epochs)

    def __len__(self) -> int:
        return len(self._epochs)
