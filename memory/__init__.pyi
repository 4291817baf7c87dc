# What `__all__` in `__init__.py` lists is public. The rest is for camer's own use.

from .backlog import Closing as Closing
from .base.errors import (
    CamerError as CamerError,
    EmbeddingError as EmbeddingError,
    InputError as InputError,
    SettingsError as SettingsError,
    StoreError as StoreError,
)
from .forget.forgetting import Plan as Plan
from .forget.restoring import restore as restore
from .memory import Memory as Memory
from .profile.profile import Entry as Entry, Overview as Overview
from .recall.budget import also_said as also_said, no_longer as no_longer, tokens_in_prompt as tokens_in_prompt
from .recall.query import Situation as Situation
from .recall.relevance import IRRELEVANT as IRRELEVANT
from .records import (
    BLANK as BLANK,
    HIGH as HIGH,
    MIDDLE as MIDDLE,
    Exchange as Exchange,
    Hit as Hit,
    Hits as Hits,
    Mode as Mode,
    Occasion as Occasion,
    Recall as Recall,
    Record as Record,
    Status as Status,
    Turn as Turn,
    Via as Via,
)
from .settings import MemorySettings as MemorySettings
from .store.ledger import Ledger as Ledger
from .store.listing import Filters as Filters
from .store.sent_to_clients import Seen as Seen
from .store.tasks import SavedTask as SavedTask
from .store.titles import TitledSession as TitledSession
from .transfer.export import Export as Export
from .transfer.sources import sources as sources
from .transfer.sync.remote import over_ssh as over_ssh, serve_sync as serve_sync
from .transfer.sync.run import Sync as Sync
from .understand.clients import client_text as client_text
from .understand.clients.latest import Heard as Heard
from .understand.embedder import Embedder as Embedder, embedder_for as embedder_for
from .warming import model_in_use as model_in_use, warm_up as warm_up
from .write.history import Report as Report
