"""An object's state as arrays and JSON, for checkpoints and for arms that share a warm start.

A class lists the attributes that change in `kept`, and may define `restored` to rebuild what follows from
them. State goes back into an object that the program has built, so a file never names a class or runs code.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from simrec.errors import AgentError
from simrec.events import Array


def _pack(value: Any, arrays: list[Array]) -> Any:
    def pack(part: Any) -> Any:
        return _pack(part, arrays)

    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        kind = (
            "records"
            if value.dtype.isalignedstruct
            else "array"
            if isinstance(value, np.ndarray)
            else "number"
        )
        return [kind, len(arrays) - 1]
    if type(value) in (list, tuple):
        return ["list" if isinstance(value, list) else "tuple", [pack(item) for item in value]]
    if type(value) is dict:
        return ["dict", [[pack(key), pack(item)] for key, item in value.items()]]
    if isinstance(value, sparse.csr_matrix | sparse.csr_array):
        return [type(value).__name__, pack(((value.data, value.indices, value.indptr), value.shape))]
    if isinstance(value, np.random.Generator):
        return ["generator", pack(value.bit_generator.state)]
    if getattr(value, "kept", None) is not None:
        return ["object", {name: pack(getattr(value, name)) for name in value.kept}]
    if hasattr(value, "state_dict"):
        return ["module", pack(dict(value.state_dict()))]
    if hasattr(value, "detach"):
        return ["tensor", pack(value.detach().cpu().numpy())]
    raise AgentError(f"its `kept` holds a {type(value).__name__}. Keep plain numbers, arrays, lists or dicts")


def _is_filled_in(node: Any) -> bool:
    """Whether a value goes into the old one. The others replace it, so it need not be worked out."""
    return isinstance(node, list) and node[0] in ("list", "tuple", "dict", "object", "generator", "module")


def _unpack(node: Any, arrays: Any, into: Any = None) -> Any:
    if not isinstance(node, list):
        return node
    kind, content = node
    if kind in ("array", "number"):
        array = arrays[f"arr_{content}"]
        return array if kind == "array" else array[()]
    if kind == "records":
        # The file does not say that the fields are aligned, and Numba would compile everything again.
        array = arrays[f"arr_{content}"]
        return array.view(np.dtype([(name, array.dtype[name]) for name in array.dtype.names], align=True))
    if kind in ("list", "tuple"):
        olds = into if isinstance(into, list | tuple) and len(into) == len(content) else [None] * len(content)
        items = [_unpack(item, arrays, old) for item, old in zip(content, olds, strict=True)]
        return items if kind == "list" else tuple(items)
    if kind == "dict":
        pairs = ((_unpack(key, arrays), item) for key, item in content)
        return {key: _unpack(item, arrays, (into or {}).get(key)) for key, item in pairs}
    if kind == "object":
        for name in into.kept:
            old = getattr(into, name, None) if _is_filled_in(content[name]) else None
            setattr(into, name, _unpack(content[name], arrays, old))
        if hasattr(into, "restored"):
            into.restored()
        return into
    value = _unpack(content, arrays)
    if kind in ("csr_matrix", "csr_array"):
        return getattr(sparse, kind)(*value)
    if kind == "tensor":
        import torch

        return torch.from_numpy(value)
    if kind == "generator":
        into.bit_generator.state = value
    else:
        into.load_state_dict(value)
    return into


def check_state(value: Any) -> None:
    """Fail now, if the first checkpoint would."""
    _pack(value, [])


def save_state(value: Any, path: Path) -> None:
    arrays: list[Array] = []
    tree = json.dumps(_pack(value, arrays)).encode()
    with path.open("wb") as file:
        np.savez(file, *arrays, tree=np.frombuffer(tree, np.uint8), allow_pickle=False)


def load_state(into: Any, path: Path) -> Any:
    """Put a saved state into an object that was built like the one it came from."""
    with np.load(path, allow_pickle=False) as arrays:
        return _unpack(json.loads(arrays["tree"].tobytes()), arrays, into)
