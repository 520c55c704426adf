"""The one place where a definition's fields choose the sampler."""

from pfws_engine.definition.question import Question
from pfws_engine.errors import InvalidInput
from pfws_engine.measurement import Measurement
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.paper import PaperSampler
from pfws_engine.sampling.randomised import EvenLotterySampler, TunedLotterySampler
from pfws_engine.sampling.tuned import TunedSampler
from pfws_engine.sampling.uniform import UniformSampler


def choose_sampler(question: Question, measured: Measurement) -> Sampler:
    """The sampler for this value of `sampler`, and for the rule that it serves.

    Raises:
        InvalidInput: If that sampler cannot serve the definition.
    """
    structures = measured.structure, measured.exploration
    match question.sampler:
        case "pfws":
            return (TunedLotterySampler if measured.is_randomised else TunedSampler)(*structures)
        case "uniform":
            return (EvenLotterySampler if measured.is_randomised else UniformSampler)(*structures)
        case "pfws_paper":
            if measured.is_randomised:
                kind = "seasonal" if question.seasonal else "a factorial test"
                raise InvalidInput(f"{kind} needs the pfws or the uniform sampler, not pfws_paper")
            return PaperSampler(*structures, question.epsilon)
