from typing import Annotated

from fastapi import APIRouter, Query, Request

from evoscope.accounts.grants import Grant, GrantRequest, NewGrant, links_to
from evoscope.base.schema import Page
from evoscope.storage.paging import Window
from evoscope.web.credentials import as_link
from evoscope.web.dependencies import (
    DbSession,
    Member,
    OwnDataset,
    OwnedDataset,
    OwnedExperiment,
    OwnExperiment,
    PathId,
)

router = APIRouter(tags=["sharing"])


@router.get("/experiments/{experiment_id}/links")
def list_experiment_links(
    window: Annotated[Window, Query()], experiment: OwnedExperiment, session: DbSession
) -> Page[Grant]:
    return links_to(session, experiment).page(window)


@router.post("/experiments/{experiment_id}/links", status_code=201)
def add_experiment_link(
    request: Request, wanted: GrantRequest, experiment: OwnExperiment, maker: Member, session: DbSession
) -> NewGrant:
    """A read-only link that needs no account. Its secret also works as a bearer token."""
    return as_link(request, "follow_link", links_to(session, experiment).add(maker, wanted))


@router.delete("/experiments/{experiment_id}/links/{token_id}", status_code=204)
def revoke_experiment_link(token_id: PathId, experiment: OwnedExperiment, session: DbSession) -> None:
    links_to(session, experiment).revoke(token_id)


@router.get("/datasets/{dataset_id}/links")
def list_dataset_links(
    window: Annotated[Window, Query()], dataset: OwnedDataset, session: DbSession
) -> Page[Grant]:
    return links_to(session, dataset).page(window)


@router.post("/datasets/{dataset_id}/links", status_code=201)
def add_dataset_link(
    request: Request, wanted: GrantRequest, dataset: OwnDataset, maker: Member, session: DbSession
) -> NewGrant:
    """A read-only link that needs no account. Its secret also works as a bearer token."""
    return as_link(request, "follow_link", links_to(session, dataset).add(maker, wanted))


@router.delete("/datasets/{dataset_id}/links/{token_id}", status_code=204)
def revoke_dataset_link(token_id: PathId, dataset: OwnedDataset, session: DbSession) -> None:
    links_to(session, dataset).revoke(token_id)
