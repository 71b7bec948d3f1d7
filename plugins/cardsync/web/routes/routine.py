"""An inventory's morning routine: its upload, and the file that TCGplayer imports."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.stores.import_files import ImportState
from cardsync.stock.uploads import MOST_BYTES, Upload, store_upload
from cardsync.web.body_limit import allow_a_larger_body
from cardsync.web.render import download_whole, inventory_address, render
from cardsync.web.routine import SYNC, NamedWholeInventory, WholeInventory, routine_of

router = APIRouter()

# What the browser puts around the file.
_FORM_BYTES = 16 * 1024


@router.get("/inventories/{inventory}/routine")
def routine(request: Request, inventory: NamedWholeInventory) -> Response:
    return _show(request, inventory)


@router.post("/inventories/{inventory}/upload")
async def upload(request: Request, inventory: NamedWholeInventory) -> Response:
    """It declares no form fields, since FastAPI would read those before anything could be refused."""
    await run_in_threadpool(_admit, request, inventory)
    async with request.form(max_files=1, max_fields=1) as form:
        export = form.get("export")
        if not (isinstance(export, UploadFile) and export.filename):
            raise HTTPException(400, "Choose the export's file, and then press Upload.")
        given = Upload(export.filename, export.file, _saved_at(form.get("saved_at")))
        return await run_in_threadpool(_take, request, inventory, given)


@router.post("/inventories/{inventory}/file")
def make_file(request: Request, inventory: NamedWholeInventory) -> Response:
    with inventory.deciding() as files:
        file = files.make()
    return _back(request, inventory, done="made" if file and file.row_count else "nothing")


@router.get("/inventories/{inventory}/file.csv")
def download_file(inventory: NamedWholeInventory, name: str) -> Response:
    with inventory.import_files() as files:
        file = files.waiting()
    if file is None or file.name != name:
        raise HTTPException(404, "That file is no longer waiting, and must not be imported.")
    return download_whole(file.name, file.content)


@router.post("/inventories/{inventory}/file/settle")
def settle_file(
    request: Request,
    inventory: NamedWholeInventory,
    name: Annotated[str, Form()],
    moved_live: Annotated[Literal["yes", "no"], Form()],
) -> Response:
    with inventory.deciding() as files:
        if moved_live == "yes":
            files.confirm(name)
        else:
            files.discard(name)
    return _back(request, inventory, done=ImportState.CONFIRMED if moved_live == "yes" else ImportState.DISCARDED)


def _admit(request: Request, inventory: WholeInventory) -> None:
    if not inventory.may_upload:
        raise HTTPException(403, f"That takes the right to edit and trigger {' and '.join(inventory.dag_ids(SYNC))}.")
    if not inventory.source.upload:
        raise HTTPException(409, "This inventory takes no uploads. That needs `upload: true` instead of its `path`.")
    allow_a_larger_body(request, MOST_BYTES + _FORM_BYTES)


def _saved_at(milliseconds: object) -> datetime | None:
    is_a_time = isinstance(milliseconds, str) and milliseconds.isdecimal() and len(milliseconds) == 13
    return datetime.fromtimestamp(int(str(milliseconds)) / 1000, UTC) if is_a_time else None


def _take(request: Request, inventory: WholeInventory, given: Upload) -> Response:
    account = inventory.account
    try:
        with account.site.open_job(account.name, "page") as job:
            read = store_upload(job, given)
            job.stores.decisions.record("uploaded an export", read.origin, account.visitor.name, account.now)
    except (CardsyncError, TemporaryError) as refusal:
        return _show(request, inventory, refusal=str(refusal))
    for sync in inventory.dag_ids(SYNC):
        account.site.scheduler.start(sync, f"page__upload__{account.now.isoformat()}", {}, account.visitor.name)
    units = read.rows["quantity"]
    totals = {
        "skus": int((units > 0).sum()),
        "units": int(units.sum()),
        "cents": int((units * read.rows["price_cents"]).sum()),
        "rejected": len(read.rejected),
    }
    return _back(request, inventory, done="uploaded", **totals)


def _show(request: Request, inventory: WholeInventory, refusal: str | None = None) -> Response:
    return render(
        request,
        "routine",
        status=422 if refusal else 200,
        inventory=inventory,
        routine=routine_of(inventory),
        refusal=refusal,
        most_bytes=MOST_BYTES,
    )


def _back(request: Request, inventory: WholeInventory, **query: object) -> Response:
    return RedirectResponse(inventory_address(request, inventory.name, "routine", **query), 303)
