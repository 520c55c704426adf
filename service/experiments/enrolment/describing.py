"""Taking a new visitor's attributes. One that is unfit is left out, and never refused."""

from msgspec import Struct

from pfws_engine.hosting import is_missing, value_as
from service.experiments.enrolment.substituting import Visitor
from service.experiments.model import news
from service.experiments.model.intake import UNDECLARED
from service.experiments.model.visit import Visit
from service.experiments.workspace import Workspace

DIGITS = ".5g"  # of an offset, which its visit stores


class Description(Struct, gc=False):
    """The fields are those of a `Visit`, and the names of the attributes that were left out."""

    attributes: dict[str, str | float]
    offsets: dict[str, float]
    unfit: set[str]


def description_of(work: Workspace, visitor: Visitor) -> Description | None:
    kinds = work.experiment.definition.attributes
    if not (kinds or visitor.attributes):
        return None
    found = Description({}, {}, set())
    for name, value in (visitor.attributes or {}).items():
        if name in kinds and (fit := value_as(kinds[name], value)) is not None:
            found.attributes[name] = fit
        elif (name in kinds or not visitor.is_shared) and not is_missing(value):
            found.unfit.add(name if name in kinds else UNDECLARED)
    for key, predictor in work.record.measuring.predictors.items():
        found.offsets[key] = float(format(predictor.offset(found.attributes), DIGITS))
    return found


def describe(work: Workspace, visit: Visit, description: Description) -> None:
    visit.attributes, visit.offsets = description.attributes, description.offsets
    news.count(work.news.unfit_attributes, description.unfit)
    if described := news.Described.of(visit):
        work.news.described.append(described)
