"""Gives the page Airflow's login, permissions and scheduler."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sqlalchemy as sa
from airflow.api.common.trigger_dag import trigger_dag
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.exceptions import DagNotFound, DagRunAlreadyExists
from airflow.models import DagModel, DagRun, Pool
from airflow.models.asset import AssetModel
from airflow.utils.session import create_session
from airflow.utils.types import DagRunTriggeredByType
from fastapi import HTTPException, Request
from starlette.applications import Starlette

from cardsync.provider.check import check
from cardsync.provider.links import base_url
from cardsync.provider.runtime import current_settings, open_files, open_job
from cardsync.provider.web import shared_ledger
from cardsync.web.app import build_app
from cardsync.web.site import ScheduledRun, Site, Visitor

_RECENT = 25
_RUNS = sa.select(DagRun.dag_id, DagRun.run_id, DagRun.state, DagRun.run_after, DagRun.end_date)


def page() -> Starlette:
    site = Site(
        _identify,
        current_settings,
        shared_ledger,
        open_files,
        open_job,
        AirflowScheduler(),
        check,
        public_host=base_url().netloc,
    )
    return build_app(site)


async def _identify(request: Request) -> Visitor | None:
    try:
        user = await get_user(request, bearer_credentials=await bearer_scheme(request))
    except HTTPException:
        return None
    return Visitor(
        user.get_name(),
        may_read=cache(partial(_may, user, "GET", None)),
        may_edit=cache(partial(_may, user, "PUT", None)),
        may_trigger=cache(partial(_may, user, "POST", DagAccessEntity.RUN)),
    )


def _may(user: BaseUser, method: ResourceMethod, entity: DagAccessEntity | None, dag_id: str) -> bool:
    details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    return bool(get_auth_manager().is_authorized_dag(method=method, access_entity=entity, details=details, user=user))


class AirflowScheduler:
    """Starts runs and reads their states in Airflow's database, which only the API server may use."""

    def start(self, dag_id: str, run_id: str, conf: Mapping[str, object], person: str) -> None:
        # Two clicks can pass Airflow's own check together, and then its unique index stops the second.
        with suppress(DagRunAlreadyExists, sa.exc.IntegrityError, DagNotFound):
            trigger_dag(
                dag_id,
                run_id=run_id,
                conf=dict(conf),
                triggered_by=DagRunTriggeredByType.UI,
                triggering_user_name=person,
            )

    def is_paused(self, dag_id: str) -> bool:
        return any(paused for (paused,) in _rows(sa.select(DagModel.is_paused).filter_by(dag_id=dag_id)))

    def has_dag(self, dag_id: str) -> bool:
        return bool(_rows(sa.select(DagModel.dag_id).filter_by(dag_id=dag_id)))

    def has_pool(self, name: str) -> bool:
        return bool(_rows(sa.select(Pool.id).filter_by(pool=name)))

    def has_asset(self, name_or_uri: str) -> bool:
        column = AssetModel.uri if "://" in name_or_uri else AssetModel.name
        return bool(_rows(sa.select(AssetModel.id).where(column == name_or_uri)))

    def unpause(self, dag_id: str) -> None:
        with create_session() as session:
            session.execute(sa.update(DagModel).filter_by(dag_id=dag_id).values(is_paused=False))

    def ended(self, dag_id: str) -> list[ScheduledRun]:
        ended = _RUNS.filter_by(dag_id=dag_id).where(DagRun.state.in_(["success", "failed"]))
        newest_first = sa.func.coalesce(DagRun.end_date, DagRun.run_after).desc()
        return [ScheduledRun(*row) for row in _rows(ended.order_by(newest_first).limit(_RECENT))]

    def is_running(self, dag_id: str) -> bool:
        return bool(_rows(_RUNS.filter_by(dag_id=dag_id, state="running").limit(1)))

    def find(self, dag_id: str, run_id: str) -> ScheduledRun | None:
        return next((ScheduledRun(*row) for row in _rows(_RUNS.filter_by(dag_id=dag_id, run_id=run_id))), None)

    def recent(self, dag_ids: Collection[str]) -> list[ScheduledRun]:
        query = _RUNS.where(DagRun.dag_id.in_(dag_ids)).order_by(DagRun.run_after.desc()).limit(_RECENT)
        return [ScheduledRun(*row) for row in _rows(query)]


def _rows(query: sa.Executable) -> list[Any]:
    with create_session() as session:
        return list(session.execute(query))
