"""Models of the API objects that Tidegate reads and writes, and the rules that they must meet.

Each kind is a module of plain dataclasses, listed in `kinds`. `codec` parses and dumps them, and `crds` generates the
CRDs from them, so a field's docstring is what `kubectl explain` prints. `validation` refuses; `advice` only warns.
"""

__all__ = ["codec", "kinds", "names", "quantity"]
