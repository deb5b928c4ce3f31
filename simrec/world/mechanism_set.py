"""The mechanisms that plugins have added to one world, with every listener's state in each."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from simrec.errors import InputError, SimrecError, nearest
from simrec.events import Array
from simrec.plugins.registry import find_component
from simrec.world.hooks import MOST_ADDED
from simrec.world.mechanism import Hook
from simrec.world.mechanism_compiler import compile_hooks, first_state


class MechanismSet:
    """Indexing it by a mechanism's name gives that mechanism's state, as read-only records [listeners]."""

    kept = ("states",)

    def __init__(self, settings: Mapping[str, Any], parameters: Array, listeners: int) -> None:
        self.settings = settings
        self.parameters = parameters
        self.classes = {name: find_component("mechanism", name) for name in settings}
        fields = [(name, first_state(mechanism).dtype) for name, mechanism in self.classes.items()]
        self.layout = np.dtype(fields, align=True)
        self.states = np.zeros((listeners, self.layout.itemsize), np.uint8)
        self._install_hooks()

    def __getitem__(self, name: str) -> Array:
        if name not in self.classes:
            raise InputError(f"This world has no mechanism '{name}'. {nearest(name, self.classes)}")
        view = self.states.view(self.layout)[name][:, 0]
        view.flags.writeable = False
        return view

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The addresses that were pickled mean nothing in another process.
        vars(self).update(state)
        self._install_hooks()

    def raise_any_failure(self) -> None:
        """Raise an error if a hook has failed. Compiled code can only leave a note of that."""
        if not self.classes or not self.parameters["failed_mechanism"][0]:
            return
        noted = self.parameters[0]
        mechanism = list(self.classes.values())[noted["failed_mechanism"] - 1]
        method = Hook(noted["failed_hook"]).name.lower()
        raise SimrecError(
            f"{mechanism.__name__}.{method} raised an error, such as an index out of range, or returned "
            f"something other than a number from {-MOST_ADDED:g} to {MOST_ADDED:g}."
        )

    def _install_hooks(self) -> None:
        params = self.parameters[0]
        params["mechanism_count"] = len(self.classes)
        fields: Any = self.layout.fields
        for number, (name, mechanism) in enumerate(self.classes.items()):
            params["state_offsets"][number] = fields[name][1]
            hooks = compile_hooks(mechanism, json.dumps(self.settings[name]))
            for hook, compiled in hooks.items():
                params["hooks"][number, hook] = compiled.address
