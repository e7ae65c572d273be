"""What proves that an object is ours. Its name never does."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._common.errors import ApiError, DnsError
from . import migrations, names
from .merge import merge
from .objects import Obj, Ref, annotations_of, labels_of, ref_of

if TYPE_CHECKING:
    from .api import Api

_DELETE_TRIES = 8


def marked(obj: Obj) -> Obj:
    return dict(merge(obj, {"metadata": {"annotations": {names.FORMAT_ANNOTATION: names.FORMAT}}}))


def is_marked(obj: Obj | None) -> bool:
    has_mark = names.FORMAT_ANNOTATION in annotations_of(obj) or names.TEMPORARY_LABEL in labels_of(obj)
    return has_mark or migrations.is_unmarked_lock(obj)


def takes_our_name(obj: Obj | None) -> bool:
    """Whether it is somebody else's, under a name that we give to an object of our own."""
    ref = ref_of(obj or {})
    return (ref.kind == "DaemonSet" or ref.name.startswith(names.OUR_NAME)) and not is_marked(obj)


def name_taken(ref: Ref) -> DnsError:
    return DnsError(
        f"{ref} was not made by this collection, and this run needs its name.", "Rename or remove it, and run again."
    )


def refuse_taken_name(obj: Obj | None) -> None:
    if obj and takes_our_name(obj):
        raise name_taken(ref_of(obj))


def delete_if(api: Api, ref: Ref, proof: Callable[[Obj], bool] = is_marked, **options: Any) -> None:
    """The API deletes only the very object, and the very version of it, that has given the proof."""
    for _attempt in range(_DELETE_TRIES):
        obj = api.get(ref)
        if obj is None or not proof(obj):
            return
        seen = {key: value for key, value in obj["metadata"].items() if key in ("uid", "resourceVersion")}
        try:
            api.delete(ref, preconditions=seen, **options)
            return
        except ApiError as error:
            if error.status != 409:
                raise
    raise DnsError(f"{ref} changed under {_DELETE_TRIES} attempts to delete it.", "Stop the other writer and rerun.")
