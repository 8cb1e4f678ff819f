"""Sphinx settings. The examples in the pages are run by tests/test_docs.py."""

from vo_agn import __version__

project = "vo_agn"
author = "The vo_agn developers"
release = __version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
exclude_patterns = ["_build"]
default_role = "code"
html_theme = "furo"
html_static_path = ["_static"]
myst_heading_anchors = 3
autodoc_typehints = "none"
numpydoc_show_class_members = False
