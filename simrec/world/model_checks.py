"""What simrec demands of the answers of a plugin's listener model."""

from dataclasses import fields

import numpy as np

from simrec.agent import Catalogue
from simrec.errors import SimrecError
from simrec.events import DAY, Array
from simrec.world.listener_model import ListenerModel, Plays

CATALOGUE_TYPES = {"artist": "i4", "genre": "i4", "duration": "f4", "released": "f8", "content": "f4"}


def demand(model: ListenerModel, holds: object, otherwise: str) -> None:
    """Raise an error that names the model, unless `holds` is true."""
    if not holds:
        raise SimrecError(f"{type(model).__name__}: {otherwise}.")


def checked_catalogue(model: ListenerModel) -> Catalogue:
    """Return the model's whole catalogue, in the types that agents expect."""
    given = model.make_catalogue()
    demand(model, isinstance(given, Catalogue), "`make_catalogue` should return a simrec.Catalogue")
    columns = {name: np.array(getattr(given, name), dtype) for name, dtype in CATALOGUE_TYPES.items()}
    for name, column in columns.items():
        dimensions = 2 if name == "content" else 1
        fits = column.ndim == dimensions and len(column) == len(given)
        demand(model, fits, f"its catalogue's `{name}` has the shape {column.shape}, for {len(given)} tracks")
        demand(model, np.isfinite(column).all(), f"its catalogue's `{name}` holds NaN or infinity")
    catalogue = Catalogue(**columns)
    has_a_start = len(catalogue) and catalogue.released[0] <= model.setup.first_day * DAY
    demand(model, has_a_start, "no track is released by the first day, which is `setup.first_day`")
    demand(model, (np.diff(catalogue.released) >= 0).all(), "its tracks are not in order of `released`")
    demand(model, (catalogue.duration > 0).all(), "a track's duration should be above 0")
    demand(model, min(catalogue.artist.min(), catalogue.genre.min()) >= 0, "artists and genres count from 0")
    rows = {"tastes": model.setup.listeners} | dict.fromkeys(("styles", "quality", "fame"), len(catalogue))
    for name, count in rows.items():
        hidden = getattr(model, name)
        demand(model, hidden is None or len(hidden) == count, f"its `{name}` should have {count} rows")
    return catalogue


def checked_plays(model: ListenerModel, plays: Plays, asked: Array, released: int) -> dict[str, Array]:
    """Return the columns of the model's answer, sorted by listener and otherwise in the order given."""
    demand(model, isinstance(plays, Plays), "`respond` should return a simrec.Plays")
    columns = {}
    for field in fields(plays):
        values = np.asarray(getattr(plays, field.name))
        fits = values.shape in ((), (np.size(plays.listener),))
        demand(
            model, fits, f"`respond` gave {np.size(plays.listener)} listeners and {values.shape} {field.name}"
        )
        columns[field.name] = np.broadcast_to(values, np.size(plays.listener))
    tracks = columns["track"]
    played = columns["played"]
    demand(model, np.isin(columns["listener"], asked).all(), "a listener who was not asked played a track")
    demand(model, tracks.dtype.kind in "iu" or not len(tracks), "a track's id should be an integer")
    demand(
        model, ((tracks >= 0) & (tracks < released)).all(), f"only tracks 0 to {released - 1} can be played"
    )
    demand(model, ((played >= 0) & (played <= 1)).all(), "`played` should be a fraction from 0 to 1")
    order = np.argsort(columns["listener"], kind="stable")
    return {name: values[order] for name, values in columns.items()}


def checked_visits(model: ListenerModel, listeners: Array, after: Array) -> Array:
    """Return the time of each listener's next visit."""
    times = np.asarray(model.next_visit(listeners, after.copy()), float)
    fits = times.shape == after.shape and (times >= after).all()
    demand(model, fits, "`next_visit` should give each listener a time that is no earlier than `after`")
    return times
