"""Record arrays: grouping their rows by a key, and using them to name the columns of a table of floats."""

import numpy as np
from scipy import sparse

from simrec import Array
from simrec.kernels.compiled import entry


def grouped(key: Array, keys: int) -> tuple[Array, Array]:
    """Return the rows in stable order of `key`, and where each key's rows start in that order [keys + 1]."""
    rows = np.arange(len(key))
    marks = np.ones(len(key), bool)
    # Building a sparse matrix is a counting sort.
    matrix = sparse.csr_array((marks, (key, rows)), shape=(keys, len(key)))
    return matrix.indices, matrix.indptr


@entry
def _number_distinct(ids: Array, scratch: Array, present: Array, places: Array) -> int:
    count = 0
    for at, value in enumerate(ids):
        if not scratch[value]:
            present[count] = value
            count += 1
            scratch[value] = count
        places[at] = scratch[value] - 1
    for value in present[:count]:
        scratch[value] = 0
    return count


def distinct(ids: Array, scratch: Array) -> tuple[Array, Array]:
    """Return the distinct `ids` [...] as they first come, and the place [...] of each id among those.

    `scratch` has an integer for every possible id. It starts and ends as zeros.
    """
    flat = ids.astype(np.int64).ravel()
    if len(flat) and not -len(scratch) <= flat.min() <= flat.max() < len(scratch):
        raise IndexError(f"the ids run from {flat.min()} to {flat.max()}, but there are only {len(scratch)}")
    present = np.empty_like(flat)
    places = np.empty_like(flat)
    count = _number_distinct(flat, scratch, present, places)
    return present[:count], places.reshape(ids.shape)


def layout(*columns: str | tuple[str, np.dtype]) -> np.dtype:
    """Declare float32 columns by name. A pair of a name and another layout is a group of columns.

    Compiled code writes to such columns by name, and a model reads the same memory as plain floats.
    """
    fields = [(column, np.float32) if isinstance(column, str) else column for column in columns]
    return np.dtype(fields, align=True)


def column_names(columns: np.dtype) -> tuple[str, ...]:
    """Return the names of a layout's columns in order. Those in a group are called `group.column`."""
    names: list[str] = []
    for name in columns.names or ():
        inner = column_names(columns[name])
        if inner:
            names.extend(f"{name}.{column}" for column in inner)
        else:
            names.append(name)
    return tuple(names)


def as_floats(records: Array) -> Array:
    """View records [...] of a layout as float32 [..., columns]."""
    return records[..., None].view(np.float32)
