"""Importing this registers the operator `heddle::run`, which a saved graph needs before it is loaded."""

from . import _torch as _torch
