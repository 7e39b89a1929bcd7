"""A folder for each analysis. Nothing outside a folder lists what is in it.

The modules whose names end in ``steps`` join the graph, and ``section.py`` with ``section.html``
joins the report and the paper. docs/architecture.md has the recipe.
"""
