"""Record arrays: grouping their rows by a key, and using them to name the columns of a table of floats."""

import numpy as np
from scipy import sparse

from simrec import Array


def grouped(key: Array, keys: int) -> tuple[Array, Array]:
    """Return the rows in stable order of `key`, and where each key's rows start in that order [keys + 1]."""
    rows = np.arange(len(key))
    marks = np.ones(len(key), bool)
    # Building a sparse matrix is a counting sort.
    matrix = sparse.csr_array((marks, (key, rows)), shape=(keys, len(key)))
    return matrix.indices, matrix.indptr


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
