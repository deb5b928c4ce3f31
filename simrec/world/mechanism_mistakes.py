"""Plain explanations of the usual reasons why Numba can't compile a mechanism's method."""

import dis
import inspect
from collections.abc import Iterator
from typing import Any

import numba

from simrec.errors import nearest
from simrec.world.mechanism import Listener, Mechanism, Play

HELPER_ADVICE = "For a helper, write a function outside the class and mark it @numba.njit."


def explain_failure(mechanism: type[Mechanism], compiled: Any, state_fields: list[str]) -> str | None:
    """Return sentences on the mistake in a method that did not compile, if it is one of the usual ones.

    `compiled` is the method as `numba.njit` returned it.
    """
    method = compiled.py_func
    fields = _fields_by_path(mechanism, method, state_fields)
    for path, name in _attributes_used(method):
        if path in fields and name not in fields[path]:
            known = ", ".join(fields[path]) or "nothing"
            hint = nearest(name, fields[path])
            suggestion = f" {hint}" if hint.startswith("Did you mean") else ""
            return f"`{path}` has no field '{name}'.{suggestion} It has: {known}."
    if any(map(_formats_a_number, dis.get_instructions(method))):
        return 'Compiled code can\'t format numbers in an f-string. Write print("label", value) instead.'
    for signature in compiled.nopython_signatures:
        returned = signature.return_type
        if not isinstance(returned, numba.types.Integer | numba.types.Float | numba.types.Boolean):
            what = "nothing" if returned == numba.types.none else str(returned)
            return f"It should return one number, and returns {what}."
    return None


def _formats_a_number(instruction: dis.Instruction) -> bool:
    """Return whether this is an f-string's `{value:.2f}`, in older or newer Pythons. A plain one compiles."""
    if instruction.opname == "FORMAT_VALUE":
        return bool(instruction.arg)
    return instruction.opname == "FORMAT_WITH_SPEC"


def _fields_by_path(mechanism: type[Mechanism], method: Any, state_fields: list[str]) -> dict[str, list[str]]:
    """Return the fields of each of the method's arguments, by the names that its author gave them."""
    arguments = list(inspect.signature(method).parameters)
    in_order = [["config"], state_fields, list(Listener._fields), list(Play._fields)]
    fields = dict(zip(arguments, in_order, strict=False))
    fields[f"{arguments[0]}.config"] = list(mechanism.Config.model_fields)
    return fields


def _attributes_used(method: Any) -> Iterator[tuple[str, str]]:
    """Yield each attribute that is read or set on a variable, as `("self.config", "weight")`."""
    path = ""
    for instruction in dis.get_instructions(method):
        name = instruction.argval
        if "LOAD_FAST" in instruction.opname:
            # Newer Pythons load two variables at once, of which the second is on top.
            path = name[-1] if isinstance(name, tuple) else name
        elif path and instruction.opname in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR"):
            yield path, name
            path = f"{path}.{name}"
        elif instruction.opname != "COPY":  # `state.load += 1` copies `state` first
            path = ""
