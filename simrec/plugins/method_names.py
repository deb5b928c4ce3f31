"""Catching a misspelt method of a component, which would otherwise never be called."""

import difflib
import inspect
from collections.abc import Iterator
from types import CodeType

from simrec.component import Component
from simrec.errors import InputError

_LEAST_LIKENESS = 0.8  # as difflib measures it: one wrong letter in five
_OTHER_LIBRARIES_NAMES = {"fit": "learn", "update": "learn"}


def check_method_names(component: type[Component]) -> None:
    """Refuse a method that nothing calls, and whose name is close to an inherited one.

    A helper passes if the class uses it, or if its name starts with an underscore.
    """
    bases = [base for base in component.__mro__[1:] if issubclass(base, Component)]
    inherited = {name for base in bases for name in _public_methods(base)}
    not_defined = inherited - vars(component).keys()
    used = set()
    for relative in (*component.__mro__, *component.__subclasses__()):
        used |= _names_used_by(relative)
    for name in _public_methods(component):
        if name in used or name in inherited:
            continue
        meant = _OTHER_LIBRARIES_NAMES.get(name, name.lower())
        if close := difflib.get_close_matches(meant, not_defined, n=1, cutoff=_LEAST_LIKENESS):
            raise InputError(
                f"Nothing calls {component.__name__}.{name}. Did you mean '{close[0]}'? "
                "If it is a helper, start its name with an underscore."
            )


def _public_methods(cls: type) -> list[str]:
    return [name for name, value in vars(cls).items() if inspect.isfunction(value) and name[0] != "_"]


def _names_used_by(cls: type) -> set[str]:
    """Return the attributes and globals that a class's own methods and properties mention."""
    names: set[str] = set()
    for value in vars(cls).values():
        function = value.fget if isinstance(value, property) else value
        if inspect.isfunction(function):
            names.update(_names_in(getattr(inspect.unwrap(function), "__code__", function.__code__)))
    return names


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a nested function or a comprehension
            yield from _names_in(constant)
