"""The tables and figures of Poliszczuk et al. 2021, and the default model's beside them."""

from vo_agn.training.nep.reproduction.experiments import Effort
from vo_agn.training.nep.reproduction.run import reproduce

__all__ = ["Effort", "reproduce"]
