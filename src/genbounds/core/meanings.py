"""What each setting means, from the docstring under its field.

Pydantic can read these as each class is made, but every start of a workflow would pay for that.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from pydantic import BaseModel


@cache
def _classes_in(module: str) -> dict[str, list[ast.stmt]]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (KeyError, OSError, TypeError):  # It has no source, as in an interactive session.
        return {}
    return {node.name: node.body for node in tree.body if isinstance(node, ast.ClassDef)}


def meanings_of(model: type[BaseModel]) -> dict[str, str]:
    """A field that is declared again does not inherit its meaning."""
    written = {}
    for kind in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        for pair in pairwise([*_classes_in(kind.__module__).get(kind.__name__, ()), None]):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    written[name] = inspect.cleandoc(text)
                case ast.AnnAssign(ast.Name(name)), _:
                    written[name] = ""
    fields = model.model_fields.items()
    return {name: field.description or written.get(name, "") for name, field in fields}
