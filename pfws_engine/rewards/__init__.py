"""Reward models. A new one needs a module, and its spec in the union below."""

from typing import Annotated

from pydantic import Field

from pfws_engine.rewards.bernoulli import BernoulliSpec
from pfws_engine.rewards.bounded import BoundedSpec
from pfws_engine.rewards.gaussian import GaussianSpec

RewardSpec = Annotated[GaussianSpec | BernoulliSpec | BoundedSpec, Field(discriminator="model")]
