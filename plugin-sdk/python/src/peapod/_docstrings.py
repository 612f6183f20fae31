"""Finds the docstrings of a dataclass in its source, since Python keeps none for fields."""

import ast
import inspect
import re
from itertools import pairwise


def class_doc(cls: type) -> str | None:
    # `__doc__` will not do: `dataclass` fills an empty one with a signature.
    return _text(body[0]) if (body := _body(cls)) else None


def field_docs(cls: type) -> dict[str, str]:
    """The string that follows each field, inherited ones too."""
    docs = {}
    for owner in reversed(cls.__mro__):
        for statement, following in pairwise(_body(owner)):
            match statement, _text(following):
                case ast.AnnAssign(target=ast.Name(id=name)), str(text):
                    docs[name] = text
    return docs


def _body(cls: type) -> list[ast.stmt]:
    try:
        source = inspect.getsource(cls)
    except (OSError, TypeError):
        return []
    # Dedenting a nested class would fail on a string whose lines begin further left.
    tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    return next((node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)), [])


def _text(statement: ast.stmt) -> str | None:
    match statement:
        case ast.Expr(value=ast.Constant(value=str(text))):
            return re.sub(r"(?<=\S)\n(?=\w)", " ", inspect.cleandoc(text))
        case _:
            return None
