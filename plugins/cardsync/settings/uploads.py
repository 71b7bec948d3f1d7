"""Where uploaded exports are kept. To everything that reads them, they are files at a `path` like any others."""

from cardsync.settings.inventory import InventorySource

_FOLDER = "_uploads"
# Inventories that are written in place have no name. They are taken for one shelf, so that no card is sold from each.
_UNNAMED = "_"


def located(source: InventorySource, name: object, storage: str, connection: str | None) -> InventorySource:
    """The source with the `path` of its uploads, if it has any. `name` is its name under `inventories`."""
    if not source.upload:
        return source
    folder = name if isinstance(name, str) else _UNNAMED
    return source.model_copy(update={"path": f"{storage.rstrip('/')}/{_FOLDER}/{folder}/*", "connection": connection})


def folder_of(source: InventorySource) -> str:
    """The folder of a located source's uploads, within the storage."""
    assert source.path
    return f"{_FOLDER}/{source.path.split('/')[-2]}"
