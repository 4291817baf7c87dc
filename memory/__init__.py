"""The CAMeR memory: what keeps mattering is reinforced, and the rest fades but can still be found.

`__init__.pyi` lists all that this package hands out. Each name is imported on first use, since most bring in numpy.
"""

# pyright: reportUnsupportedDunderAll=false, reportUnknownVariableType=false

import lazy_loader

__getattr__ = lazy_loader.attach_stub(__name__, __file__)[0]

__all__ = [
    "CamerError",
    "Embedder",
    "EmbeddingError",
    "Hit",
    "InputError",
    "Memory",
    "Recall",
    "Record",
    "SettingsError",
    "StoreError",
]
