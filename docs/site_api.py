"""Helps the API reference to read the source."""

import griffe


class BlockingMethods(griffe.Extension):
    """Shows `invoke = blocking(ainvoke)` as a method, with the parameters and text of `ainvoke`."""

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            made = getattr(member, "value", None) if not member.is_alias else None
            if isinstance(made, griffe.ExprCall) and str(made.function) == "blocking":
                twin = cls.members[str(made.arguments[0])]
                method = griffe.Function(
                    name, lineno=twin.lineno, parameters=twin.parameters, returns=twin.returns
                )
                cls.set_member(name, method)
                method.docstring = twin.docstring
                twin.docstring = griffe.Docstring(f"The async form of `{name}`.", parent=twin)
