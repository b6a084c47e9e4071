"""The API's routes."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, FastAPI, Path, Query, Security
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from clinrisk.assessment.assessment import Assessment
from clinrisk.assessment.cautions import Cautions
from clinrisk.assessment.identity import Identity
from clinrisk.assessment.outputs import explanation_report, result_records, source_keys
from clinrisk.assessment.wording import wording_of
from clinrisk.base.errors import ClinriskError, ignore
from clinrisk.data.json_answers import read_json_answers
from clinrisk.data.layout import Layout
from clinrisk.fhir.questionnaire import questionnaire
from clinrisk.fhir.response import QuestionnaireResponse, answers_of, pin_of
from clinrisk.fhir.risk_assessment import risk_assessment
from clinrisk.web.api import messages, replies
from clinrisk.web.api.batching import Batcher
from clinrisk.web.api.gate import UNREADABLE, Gate
from clinrisk.web.api.repeats import UnambiguousRoute
from clinrisk.web.api.replies import FhirReply, Reply
from clinrisk.workspace import catalog, pins
from clinrisk.workspace.database import SHORT_WAIT_SECONDS

T = TypeVar("T")
Name = Annotated[str, Path(examples=["diabetes-screen"])]
_REFUSALS = {
    400: "The body can't be read",
    401: "A valid token is needed",
    404: "No such model, version or fingerprint is published, or the version was withdrawn",
    413: "The request is too large",
    422: "An answer or an option is not allowed",
    429: "Too many requests",
    503: "The workspace can't be read now",
}
_RESOURCE = {FhirReply.media_type: {"schema": {"type": "object"}}}
_RESPONSE = {"$ref": "#/components/schemas/QuestionnaireResponse"}
# Threads gain nothing on work this small, and would crowd out the pages. So FHIR has one, as
# `predict` has, and neither waits behind the one for batches and explanations.
_FHIR, _SLOW = CapacityLimiter(1), CapacityLimiter(1)


async def _no_query(options: Annotated[messages.NoOptions, Query()]) -> None:
    pass


plain = APIRouter(
    route_class=UnambiguousRoute,
    responses={
        status: {"model": messages.Refusal, "description": text}
        for status, text in _REFUSALS.items()
    },
)
fhir = APIRouter(
    route_class=UnambiguousRoute,
    default_response_class=FhirReply,
    responses={
        status: {"content": _RESOURCE, "description": f"An OperationOutcome. {text}"}
        for status, text in _REFUSALS.items()
    },
)
_NO_QUERY = [Depends(_no_query)]


def _from_workspace(read: Callable[[], T]) -> T:
    """A fault here is not the caller's, and its message would name a folder on the server."""
    try:
        return read()
    except catalog.NotServedError:
        raise
    except ClinriskError as error:
        raise HTTPException(503, UNREADABLE) from error


def _entry(name: str, pin: messages.Pin) -> catalog.Entry:
    entry = _from_workspace(lambda: pins.pinned(name, pin.version, pin.fingerprint))
    _from_workspace(lambda: entry.bundle)
    return entry


def _identity(entry: catalog.Entry) -> Identity:
    return _from_workspace(lambda: pins.identity_of(entry, SHORT_WAIT_SECONDS))


def _assess(
    entry: catalog.Entry, options: messages.Options, patients: list[dict[str, Any]]
) -> Assessment:
    model = _from_workspace(lambda: catalog.served_predictor(entry))
    return Assessment(
        model,
        read_json_answers(model.layout, patients),
        _identity(entry),
        horizon=options.horizon,
        baseline_risk=options.baseline_risk,
    )


def _predict_together(
    key: tuple[str, str], bodies: list[messages.OnePrediction]
) -> list[dict[str, Any]]:
    """The key is the model's name and the options, which all of these requests share."""
    name, options = key[0], bodies[0]
    assessment = _assess(_entry(name, options), options, [body.answers for body in bodies])
    source = source_keys(assessment)
    return [record | source for record in result_records(assessment, with_range=options.range)]


_PREDICTIONS = Batcher(_predict_together)


@plain.get("", response_model=list[messages.ModelSummary], dependencies=_NO_QUERY)
def list_models() -> Reply:
    """The models that clinicians can use, each at its current version."""
    entries = _from_workspace(lambda: catalog.usable(ignore))
    return Reply([entry.describe() for entry in entries.values()])


@plain.get("/{name}", response_model=messages.ModelDescription)
def describe_model(name: Name, pin: Annotated[messages.Pin, Query()]) -> Reply:
    """One model's questions, with the answers that each allows."""
    entry = _entry(name, pin)
    schema, outcome = entry.bundle.schema, entry.bundle.schema.outcome
    outdated = _identity(entry).outdated
    details = {
        **({"outdated": outdated} if outdated else {}),
        "cautions": [*filter(None, [outdated]), *Cautions.of(schema, entry.bundle.card).all],
        "period": wording_of(schema).period or None,
        "horizon": wording_of(schema).horizon,
        "time_unit": outcome.time_unit or None,
        "eligibility": [rule.model_dump() for rule in schema.eligibility],
        "action": outcome.action and outcome.action.model_dump(),
        "questions": [
            messages.QuestionDescription.of(question).model_dump(exclude_unset=True)
            for question in schema.asked
        ],
    }
    return Reply(entry.describe() | details)


@plain.post("/{name}/predict", response_model=messages.OneResult, dependencies=_NO_QUERY)
async def predict(name: Name, body: messages.OnePrediction) -> Reply:
    """One patient's result, named as by `clinrisk predict`."""
    options = body.model_dump_json(exclude={"answers"})
    return Reply(await _PREDICTIONS.submit((name, options), body))


@plain.post(
    f"/{{name}}{replies.BATCH}", response_model=messages.ManyResults, dependencies=_NO_QUERY
)
async def predict_many(name: Name, body: messages.ManyPatients) -> Reply:
    """A result for each patient, in order. One bad answer refuses them all."""

    def work() -> Reply:
        assessment = _assess(_entry(name, body), body, body.patients)
        results = result_records(assessment, with_range=body.range)
        return Reply({"results": results, **source_keys(assessment)})

    return await to_thread.run_sync(work, limiter=_SLOW)


@plain.post(
    f"/{{name}}{replies.EXPLAIN}", response_model=messages.Explanation, dependencies=_NO_QUERY
)
async def explain(name: Name, body: messages.OnePatient) -> Reply:
    """One patient's Shapley values and attention, as from `clinrisk explain`."""

    def work() -> Reply:
        assessment = _assess(_entry(name, body), body, [body.answers])
        return Reply(explanation_report(assessment) | source_keys(assessment))

    return await to_thread.run_sync(work, limiter=_SLOW)


@fhir.get(f"/{{name}}{replies.QUESTIONNAIRE}")
def get_questionnaire(name: Name, pin: Annotated[messages.Pin, Query()]) -> FhirReply:
    """The model's questions as a FHIR R4 Questionnaire."""
    entry = _entry(name, pin)
    return FhirReply(questionnaire(entry.bundle.schema, _identity(entry)))


@fhir.post(
    f"/{{name}}{replies.RISK_ASSESSMENT}",
    openapi_extra={"requestBody": {"content": {FhirReply.media_type: {"schema": _RESPONSE}}}},
)
async def assess_risk(
    name: Name, response: QuestionnaireResponse, options: Annotated[messages.Options, Query()]
) -> FhirReply:
    """A FHIR R4 RiskAssessment, from a QuestionnaireResponse. Its probabilities are percentages."""

    def work() -> FhirReply:
        pin = pin_of(response, name)
        for key, value in pin.items():
            if getattr(options, key) not in (None, value):
                raise ClinriskError(f"The address and the response name two {key}s. Give only one.")
        entry = _entry(name, options.model_copy(update=pin))
        answers = answers_of(response, Layout(entry.bundle.schema), name)
        return FhirReply(risk_assessment(_assess(entry, options, [answers]), response))

    return await to_thread.run_sync(work, limiter=_FHIR)


def build_api() -> FastAPI:
    # The gate checks the token. This only puts it in the description.
    bearer = HTTPBearer(auto_error=False, description="Needed wherever clinicians must sign in.")
    api = FastAPI(
        title="clinrisk",
        version="1",
        # FastAPI's pages of documentation load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        middleware=[Middleware(Gate)],
        exception_handlers=replies.HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (plain, fhir):
        api.include_router(router, prefix="/v1/models", dependencies=[Security(bearer)])
    return api
