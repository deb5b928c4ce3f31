"""Digests of everything that the user's objects hold, to prove that a restored copy lacks nothing.

A class's `kept` is a claim, and a wrong one would change results in silence. So the digests do not rely on
it: they follow every attribute. Only simrec's own classes, whose tests check their lists, are taken at
their word, and so are the attributes that a class declares `transient`.
"""

import copyreg
import hashlib
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy import sparse

from simrec.storage.origins import is_shipped, is_user_code

Digests = dict[str, str]  # by the name of an attribute, such as `Counts.plays`
UNKNOWN = "unknown"  # stands for the digest of a value that Python can't look into

_PLAIN = (types.NoneType, bool, int, float, complex, str, bytes, range, slice, np.dtype, types.EllipsisType)
_is_user_class: Callable[[type], bool] = cache(is_user_code)


def is_torch(value: Any, class_name: str) -> bool:
    """Say whether a value is a torch `Tensor`, `Module` or `Optimizer`, without importing torch."""
    torch = sys.modules.get("torch")
    if torch is None:
        return False
    home = {"Tensor": torch, "Module": torch.nn, "Optimizer": torch.optim}[class_name]
    return isinstance(value, getattr(home, class_name))


def digest_objects(root: Any, optimisers: bool = True) -> Digests:
    """Digest each attribute of each object of the user's that can be reached from `root`."""
    walk = _Walk(optimisers)
    for owner in _user_objects(root, seen=set()):
        walk.seen.setdefault(id(owner), (type(owner).__name__, owner))
        for name, value in _attributes(owner).items():
            walk.digest(f"{type(owner).__name__}.{name}", value)
    return walk.digests


def digest_variables(modules: Iterable[types.ModuleType]) -> Digests:
    """Digest the global variables of modules, and the class attributes of the classes that they define."""
    walk = _Walk(optimisers=True)
    for module in modules:
        for name, value in _without_dunders(vars(module)).items():
            walk.digest(name, value)
            if inspect.isclass(value) and _is_user_class(value) and not issubclass(value, BaseModel):
                for attribute, content in _without_dunders(vars(value)).items():
                    walk.digest(f"{name}.{attribute}", content)
    return walk.digests


def digest_value(value: Any) -> str:
    """Digest one value and all that it holds."""
    walk = _Walk(optimisers=True)
    walk.digest("value", value)
    return walk.digests["value"]


def differing(one: Digests, other: Digests) -> list[str]:
    """List the attributes that are not known to be the same in two sets of digests."""
    return [name for name in one | other if one.get(name) != other.get(name) or one[name] == UNKNOWN]


def first_difference(original: Any, restored: Any, optimisers: bool = True) -> str | None:
    """Name an attribute of a user's object that a restored copy may not share, or return None."""
    names = differing(digest_objects(original, optimisers), digest_objects(restored, optimisers))
    return names[0] if names else None


def _without_dunders(variables: Any) -> dict[str, Any]:
    return {name: value for name, value in variables.items() if not name.startswith(("__", "_abc_"))}


def _attributes(owner: Any) -> dict[str, Any]:
    """Return an object's attributes in order of name, those in slots included and transient ones left out."""
    state: Any = object.__getstate__(owner)
    found: dict[str, Any] = {}
    for part in state if isinstance(state, tuple) else [state]:
        found |= part or {}
    if is_torch(owner, "Module"):
        for registry in ("_parameters", "_buffers", "_modules"):
            found |= found.pop(registry)
    transient = {name for cls in type(owner).__mro__ for name in vars(cls).get("transient", ())}
    return {name: found[name] for name in sorted(found) if name not in transient}


def _user_objects(value: Any, seen: set[int]) -> Iterator[Any]:
    """Yield the user's outermost objects, looking through containers and simrec's own objects."""
    if isinstance(value, _PLAIN) or id(value) in seen:
        return
    seen.add(id(value))
    parts: Iterable[Any] = ()
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple):
        parts = value
    elif _is_user_class(type(value)):
        yield value
    elif is_shipped(type(value)) or is_torch(value, "Module"):
        parts = [part for _, part in sorted(getattr(value, "__dict__", {}).items())]
    for part in parts:
        yield from _user_objects(part, seen)


class _Walk:
    """Feeds values into hashes. It notes where it met each object, so that sharing one counts as state."""

    def __init__(self, optimisers: bool) -> None:
        self.optimisers = optimisers
        self.digests: Digests = {}
        # Each object is held too, so that Python gives its id to no other.
        self.seen: dict[int, tuple[str, Any]] = {}

    def digest(self, name: str, value: Any) -> None:
        earlier = self.digests.get(name, "")
        self.hash = hashlib.sha256(earlier.encode())
        self.places = (f"{name} {number}" for number in itertools.count())
        try:
            self._feed(value)
        except Exception:  # any library may refuse to show its state, in any way
            earlier = UNKNOWN
        self.digests[name] = UNKNOWN if earlier == UNKNOWN else self.hash.hexdigest()

    def _note(self, *facts: Any) -> None:
        self.hash.update(repr(facts).encode())

    def _met_before(self, value: Any) -> bool:
        if id(value) in self.seen:
            self._note("same as", self.seen[id(value)][0])
            return True
        self.seen[id(value)] = (next(self.places), value)
        return False

    def _feed(self, value: Any) -> None:
        if isinstance(value, _PLAIN):
            self._note(value)
        elif isinstance(value, np.ndarray | np.generic):
            self._feed_array(value)
        elif isinstance(value, types.ModuleType):
            self._note(value.__name__)
        elif inspect.isclass(value):
            self._note(value.__qualname__)
        elif isinstance(value, tuple):
            self._note(type(value).__name__, len(value))
            for item in value:
                self._feed(item)
        elif isinstance(value, set | frozenset):
            self._note(sorted(digest_value(item) for item in value))
        elif not self._met_before(value):
            self._note(type(value).__qualname__)
            self._feed(self._contents(value))

    def _feed_array(self, value: Any) -> None:
        if isinstance(value, np.ndarray) and value.flags.writeable:
            # Writing to a view changes its base, and a restored copy would not.
            self._met_before(value.base if isinstance(value.base, np.ndarray) else value)
        self._feed_numbers(np.asarray(value))

    def _feed_numbers(self, array: Any) -> None:
        self._note(array.shape, array.dtype.names or array.dtype.str)
        if array.dtype.names:  # field by field, since the padding between fields holds anything
            for name in array.dtype.names:
                self._feed_numbers(array[name])
        elif array.dtype.hasobject:
            self._feed(tuple(array.flat))
        else:
            self.hash.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)

    def _feed_saved(self, value: Any) -> None:
        """Feed a value that a library or simrec manages, where it does not matter what shares memory."""
        if isinstance(value, np.ndarray):
            self._feed_numbers(value)
        elif isinstance(value, dict | list | tuple):
            for item in value.items() if isinstance(value, dict) else value:
                self._feed_saved(item)
        else:
            self._feed(value)

    def _contents(self, value: Any) -> Any:
        """Return a tuple of what an object holds, after feeding any part that needs care of its own."""
        cls = type(value)
        if cls is list:
            return tuple(value)
        if cls in (dict, types.MappingProxyType):
            return tuple(value.items())
        if is_torch(value, "Tensor"):
            self._feed_numbers(value.detach().cpu().numpy())
            gradient = value.grad if self.optimisers and value.is_leaf else None
            return (value.requires_grad, value.device.type, gradient)
        if is_torch(value, "Optimizer"):
            weights = [group["params"] for group in value.param_groups]
            return (value.state_dict(), weights) if self.optimisers else ()
        if sparse.issparse(value):
            matrix = value.tocsr()
            self._feed_saved((matrix.shape, matrix.data, matrix.indices, matrix.indptr))
            return ()
        if inspect.isfunction(value):
            return _function_contents(value)
        if inspect.ismethod(value):
            return (value.__func__, value.__self__)
        if hasattr(cls, "__get__") or (callable(value) and hasattr(value, "__wrapped__")):
            return ()  # a property, or a function that is compiled or cached
        if is_shipped(cls) and getattr(value, "kept", None) is not None:
            self._feed_saved([getattr(value, name) for name in value.kept])
            return tuple(_attributes(part) for part in _user_objects(value, seen=set()))
        is_plain_python = cls.__new__ is object.__new__
        if is_torch(value, "Module") or (is_plain_python and (is_shipped(cls) or _is_user_class(cls))):
            return tuple(_attributes(value).items())
        return _library_contents(value)


def _function_contents(function: Any) -> tuple[Any, ...]:
    if not is_user_code(function):
        return (function.__qualname__,)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    return (function.__qualname__, cells, function.__defaults__, function.__kwdefaults__, vars(function))


def _library_contents(value: Any) -> tuple[Any, ...]:
    """Ask an object for its state as `copy.deepcopy` does. It raises if the object can't be copied."""
    reducer: Any = copyreg.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):
        return (recipe,)
    return tuple(tuple(part) if isinstance(part, Iterator) else part for part in recipe[1:])
