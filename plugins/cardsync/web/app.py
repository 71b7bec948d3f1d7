"""Puts the page together."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from cardsync.errors import CardsyncError
from cardsync.web.answering import AskAgain, asked_at
from cardsync.web.auth import auth_middleware
from cardsync.web.body_limit import BodyLimit
from cardsync.web.render import render
from cardsync.web.routes import (
    accounts,
    cards,
    catalog,
    commands,
    findings,
    going_live,
    orders,
    packing,
    rejected,
    routine,
    runs,
    stock,
)
from cardsync.web.site import Site

_REFUSALS = (409, 422)


def build_app(site: Site) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.add_middleware(BodyLimit)
    app.middleware("http")(auth_middleware)
    app.include_router(going_live.router)
    for subject in (accounts, routine, orders, packing, catalog, cards, runs, findings, stock, rejected, commands):
        app.include_router(subject.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, CardsyncError):
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status = error.status_code
        message = error.detail
    elif isinstance(error, RequestValidationError):
        wrong = sorted({str(problem["loc"][-1]) for problem in error.errors()})
        status = 400
        message = f"Missing or not understood: {', '.join(wrong)}."
    else:
        status = 503
        message = str(error)
    view = asked_at(request)
    if view and isinstance(error, HTTPException) and status in _REFUSALS:
        return AskAgain(request, view, error, await request.form())
    return await run_in_threadpool(render, request, "problem", status=status, message=message)
