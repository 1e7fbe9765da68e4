"""The base of every model that a task runs."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from pointcore.backend import keras
from pointcore.backend.forks import check_not_forked
from pointcore.backend.private import local_value
from pointcore.backend.weights import named_weights
from pointcore.files.atomic import PathLike
from pointcore.messages.errors import InputError
from pointcore.models import presets
from pointcore.models.configurable import Configurable
from pointcore.models.summary import summarise

# Every model's class, by name. A preset can describe no other.
MODELS: dict[str, type["PresetModel"]] = {}


class _ShippedPresets:
    def __get__(self, model: object, cls: type) -> dict[str, str]:
        folders = presets.shipped().items()
        own = {name: folder for name, folder in folders if MODELS.get(presets.read_config(folder)[0]) is cls}
        return {name: presets.description(folder) for name, folder in own.items()}


class PresetModel(Configurable, keras.Model):
    """A model whose arguments are enough to build it.

    Attributes:
        presets: The names that `from_preset` knows for this class, each with what it is for.
        task: The name of the task that trains and runs it.
        label_arguments: The arguments that follow from a data set's labels.
        label_layers: The layers whose weights do.
        data_arguments: Those that describe its input and not its network, which training may set.
        calibrated_arguments: Those that training sets after each epoch, from the validation answers.
        parents_arguments: Those that fine-tuning takes from the parent, whatever a recipe says.
        supports_xla: Whether XLA can compile it.
    """

    presets = _ShippedPresets()
    task: ClassVar[str]
    label_arguments: ClassVar[tuple[str, ...]] = ()
    label_layers: ClassVar[tuple[str, ...]] = ()
    data_arguments: ClassVar[tuple[str, ...]] = ()
    calibrated_arguments: ClassVar[tuple[str, ...]] = ()
    parents_arguments: ClassVar[tuple[str, ...]] = ()
    supports_xla = True
    built: bool

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A class may be defined again, as in a notebook, but may not take another module's name.
        if MODELS.get(cls.__name__, cls).__module__ == cls.__module__:
            MODELS[cls.__name__] = cls

    def __init__(self, **kwargs: Any) -> None:
        check_not_forked()
        super().__init__(**{**kwargs, "autocast": False})  # Coordinates stay in full precision.

    @classmethod
    def from_preset(cls, preset: PathLike, **changes: Any) -> Self:
        """Loads a shipped model by name, a preset folder, or the best model of a training run.

        Args:
            changes: Arguments to replace. A count of labels, such as `num_classes`, gives a new head.
        """
        folder = presets.find(preset)
        name, arguments = presets.read_config(folder)
        kind = cls if name == cls.__name__ else MODELS.get(name)
        if kind is None or not issubclass(kind, cls):
            raise InputError(f"Cannot load {folder}: it describes a {name}, not a {cls.__name__}.")
        for unknown in sorted(changes.keys() - kind.argument_names()):
            raise InputError(f"A {name} has no argument `{unknown}`.")
        new_head = any(each.startswith("num_") for each in changes.keys() & kind.label_arguments)
        if new_head:
            arguments = {key: value for key, value in arguments.items() if key not in kind.label_arguments}
        with presets.blaming(folder / presets.CONFIG):
            model = kind(**{**kind.former_arguments, **arguments, **changes})
        presets.restore(folder, "model", model.weights_by_name(new_head))
        return model

    def save_to_preset(self, folder: PathLike) -> None:
        """Writes the arguments and weights to a folder that `from_preset` opens."""
        self.check_built()
        presets.save(self, Path(folder))

    def summary(self, *, print_fn: Callable[[str], object] = print, expand_nested: bool = False) -> None:
        """Prints each layer's output shape and weights, for an input of the model's usual size."""
        model = self if self.built else type(self)(**self.arguments())
        for line in summarise(model, model.example_input(), expand_nested):
            print_fn(line)

    def example_input(self) -> Any:
        """Returns a batch of one input of the usual size."""
        raise NotImplementedError

    def stored_arguments(self) -> dict[str, Any]:
        """Returns the arguments as a preset holds them."""
        return self.arguments()

    def copied_arguments(self) -> dict[str, Any]:
        """Returns the arguments of a model that shares no weight with this one."""
        return self.arguments()

    def fixed_arguments(self) -> dict[str, Any]:
        """Returns the arguments that no recipe may change, when this very model is trained."""
        return {name: value for name, value in self.arguments().items() if name not in self.data_arguments}

    def weights_by_name(self, without_head: bool = False) -> dict[str, Any]:
        left_out = self.label_layers if without_head else ()
        return {name: weight for name, weight in named_weights(self) if name.split("/")[0] not in left_out}

    def inherit_weights(self, parent: "PresetModel", without_head: bool = False) -> None:
        inherited = parent.weights_by_name()
        for name, weight in self.weights_by_name(without_head).items():
            if name not in inherited or inherited[name].shape != weight.shape:
                raise InputError(
                    f"The model to start from has no weights that fit {name}: keep its architecture."
                )
            weight.assign(local_value(inherited[name]))

    def become(self, trained: "PresetModel") -> None:
        """Takes a trained copy's weights, and what that learned of its data."""
        self.inherit_weights(trained)
        for name in (*self.data_arguments, *self.label_arguments):
            setattr(self, name, getattr(trained, name))

    def fingerprint(self) -> str:
        """Returns a text that differs between any two models that may answer differently."""
        plain = {
            name: value for name, value in self.arguments().items() if not isinstance(value, keras.Model)
        }
        digest = hashlib.sha256(json.dumps(plain, sort_keys=True).encode())
        for weight in self.weights_by_name().values():
            digest.update(local_value(weight).tobytes())
        return digest.hexdigest()[:16]

    def check_built(self) -> None:
        if not self.built:
            raise InputError("The model has no weights yet: call it once first.")
