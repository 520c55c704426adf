"""The one place where a definition's fields choose the sampler."""

from pfws_engine.definition.question import Question
from pfws_engine.errors import InvalidInput
from pfws_engine.sampling.base import Sampler
from pfws_engine.sampling.paper import PaperSampler
from pfws_engine.sampling.seasonal import SeasonalSampler, TunedSeasonalSampler
from pfws_engine.sampling.tuned import TunedSampler
from pfws_engine.sampling.uniform import UniformSampler
from pfws_engine.structures.base import Structure


def choose_sampler(question: Question, structure: Structure, exploration: Structure) -> Sampler:
    """The sampler for these values of `sampler` and `seasonal`.

    Raises:
        InvalidInput: If that sampler cannot serve the definition.
    """
    match question.sampler:
        case "pfws":
            tuned = TunedSeasonalSampler if question.seasonal else TunedSampler
            return tuned(structure, exploration)
        case "uniform":
            uniform = SeasonalSampler if question.seasonal else UniformSampler
            return uniform(structure, exploration)
        case "pfws_paper":
            if question.seasonal:
                raise InvalidInput("seasonal needs the pfws or the uniform sampler, not pfws_paper")
            return PaperSampler(structure, exploration, question.epsilon)
