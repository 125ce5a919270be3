"""Train with a credit scheme in verl or TRL. Only the module named after a trainer imports it."""

from turncredit.integrations.scheme import Scheme

__all__ = ["Scheme"]
