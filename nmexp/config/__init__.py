"""The INI interpreter: sections become Python objects. The grammar is in docs/ini.md.

A file is scanned into a document (`scanner`, `parser`), which is merged with its bases and the
command line (`inheritance`, `overrides`). Each value then has its variables filled in
(`variables`) and is checked against a signature (`signatures`, `typecheck`) as `builder` makes
the objects.
"""

from nmexp.config.catalog import Catalog
from nmexp.config.interpreter import Config, read_config
from nmexp.config.mistakes import ConfigError, Mistake

__all__ = ["Catalog", "Config", "ConfigError", "Mistake", "read_config"]
