# What `__all__` in `__init__.py` lists is public. The rest is for camer's own use.

from .backlog import Closing as Closing, TaskDone as TaskDone
from .errors import (
    CamerError as CamerError,
    EmbeddingError as EmbeddingError,
    InputError as InputError,
    SettingsError as SettingsError,
    StoreError as StoreError,
    StoreUnavailable as StoreUnavailable,
    first_line as first_line,
)
from .extras import MissingExtra as MissingExtra, require as require
from .locations import is_url as is_url, url_fault as url_fault, without_password as without_password
from .media import MOST_MEDIA_BYTES as MOST_MEDIA_BYTES, MOST_PAGES as MOST_PAGES, Media as Media
from .memory import Memory as Memory, open_memory as open_memory
from .models.embedder import Embedder as Embedder, embedder_for as embedder_for
from .models.offline import keep_offline as keep_offline
from .projects import Checkout as Checkout, checkout_of as checkout_of
from .recall.budget import also_said as also_said, tokens_in_prompt as tokens_in_prompt
from .recall.query import Situation as Situation
from .records import (
    BLANK as BLANK,
    QUOTED_SPEAKERS as QUOTED_SPEAKERS,
    RULE as RULE,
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
from .settings import PRESETS as PRESETS, MemorySettings as MemorySettings
from .standing import Entry as Entry, Overview as Overview
from .store.in_view import Seen as Seen
from .store.ledger import Ledger as Ledger
from .store.listing import Filters as Filters
from .store.sqlite.files import is_part_of as is_part_of, kept_copies as kept_copies
from .store.tasks import SavedTask as SavedTask
from .store.titles import TitledSession as TitledSession
from .text.boilerplate import without_boilerplate as without_boilerplate
from .text.cleaning import (
    MAX_CHARACTERS as MAX_CHARACTERS,
    admit as admit,
    clean as clean,
    folded as folded,
    shorten as shorten,
    storable as storable,
)
from .text.coding_agents import (
    agent_session as agent_session,
    replied_words as replied_words,
    typed_words as typed_words,
)
from .text.decoding import ENCODINGS as ENCODINGS, decoded as decoded
from .text.masking import (
    MASK as MASK,
    MASKED as MASKED,
    has_secret as has_secret,
    mask as mask,
    secrets_in as secrets_in,
    without_echoes as without_echoes,
)
from .text.media_files import LARGEST_MEDIA_FILE as LARGEST_MEDIA_FILE, is_media as is_media, read_media as read_media
from .text.passages import passages as passages
from .text.periods import Span as Span
from .text.timestamps import parse_timestamp as parse_timestamp
from .text.tokens import (
    MESSAGE_OVERHEAD as MESSAGE_OVERHEAD,
    count_tokens as count_tokens,
    estimating_tokens as estimating_tokens,
    exchange_tokens as exchange_tokens,
)
from .text.words import terms as terms
from .transfer.export import Export as Export
from .transfer.folder_settings import FolderSettings as FolderSettings
from .transfer.report import Report as Report
from .transfer.sources import sources as sources
from .upkeep.forgetting import Plan as Plan
from .upkeep.restoring import restore as restore
from .upkeep.retention import HIGH as HIGH, MIDDLE as MIDDLE
from .usage import (
    Account as Account,
    Outcome as Outcome,
    Rates as Rates,
    Selected as Selected,
    Spending as Spending,
    Usage as Usage,
)
from .validation import (
    CommaSeparated as CommaSeparated,
    Location as Location,
    Strict as Strict,
    suggest as suggest,
    validate as validate,
)
from .write.resent import EXCHANGES_LOOKED_AT as EXCHANGES_LOOKED_AT
