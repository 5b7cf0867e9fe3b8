"""The largest inputs that are accepted. Each stands well above real use; docs/limits.md lists the main ones."""

MAX_UPLOAD_BYTES = 1024 * 2**20  # an upload is held in memory; larger corpora are given by path
MAX_UNPACK_RATIO = 200  # prose packs about 5:1, so only a bomb unpacks to 200 times its size ...
MIN_UNPACK_ALLOWANCE_BYTES = 256 * 2**20  # ... though a small, repetitive file may
MAX_RECORD_BYTES = 16 * 2**20  # several novels
MAX_JSON_DEPTH = 64
MAX_XML_DEPTH = 256  # a text box in a table in a table lies some forty elements deep
MAX_SOURCES = 32  # of a corpus; records of any further source are counted together
MAX_TOKENIZER_BYTES = 128 * 2**20  # the largest published tokenizer.json files are near 35 MB
MAX_VOCAB_SIZE = 1_000_000
MAX_TYPED_CHARS = 1_000_000
MAX_HIDDEN_SIZE = 65_536
MAX_LAYERS = 1_024

GUEST_STORAGE_BYTES = 200 * 2**20
GUEST_UPLOAD_BYTES = 50 * 2**20
GUEST_MEMORY_BYTES = 2**30
GUEST_IDLE_SECONDS = 24 * 3600
GUEST_TYPED_CHARS = 50_000  # in one text box: some thirty pages
GUEST_PENDING_UPLOAD_BYTES = 100 * 2**20  # uploads that one guest's open pages hold in memory
ROOM_PENDING_UPLOAD_BYTES = 1024 * 2**20  # the same for all guests together
GUEST_ABSENT_SECONDS = 60  # a guest's jobs are cancelled once they have had no page open for this long
MAX_GUESTS = 500
GUEST_JOB_SECONDS = 600  # enforced only while others wait
MAX_WAITING_JOBS = 100

MAX_SPECIAL_TOKEN_CHARS = 100
MAX_MIN_FREQUENCY = 10**12

MAX_RACE_TOKENIZERS = 8
MAX_RACE_SEEDS = 20
MAX_RACE_BUDGETS = 3_000  # times the usual budget: 25 hours a tokenizer
GUEST_RACE_BUDGETS = 9  # over all tokenizers and seeds: three of each, or four and a half minutes

MAX_COUNTED_CHARS = 10**16  # in count files together; sums of such counts stay within 64 bits
MAX_COUNT_CACHE_BYTES = 2 * 2**30  # the counts of some 30 GB of text

MAX_DRAWN_CHARS = 20_000  # longer typed text is counted whole and drawn this far
MAX_TYPED_IDS = 100_000
MAX_CHAT_TURNS = 16

MAX_SLIDER_CHARS = 1_000  # the Size page's sentence, which is cut again at every step of the slider
MAX_CONTEXT_TOKENS = 10_000_000

MAX_WALKTHROUGH_CHARS = 500  # the plain BPE is quadratic, and it runs on every keystroke
MAX_PARALLEL_ROWS = 500_000  # published Korean-English tables come in files of about 200,000
MAX_PARALLEL_CHARS = 100_000_000
MAX_PARALLEL_LANGUAGES = 16

MAX_SUBMISSIONS = 2_000  # in one class
MAX_SUBMISSION_FILES = 50_000  # names that are looked through in one submission
MAX_ARTIFACT_BYTES = 16 * 2**20  # one of a submission's eight files; the lab's tokenizer.json is about 60 KB
MAX_SUBMISSION_BYTES = 256 * 2**20  # what is unpacked of one zipped submission

MAX_COMPARED_TOKENIZERS = 20
MAX_RESERVED_TOKENS = 10_000  # spare ids; Llama 3 keeps about 250

MAX_MODEL_CONFIG_BYTES = 2**20  # a config.json is a few kilobytes
MAX_TOKEN_BYTES = 4096  # finding the merge that makes a token takes time quadratic in its length
MAX_TEMPLATE_CHARS = 200_000  # the longest published chat templates have about 20,000
MAX_TEMPLATE_SECONDS = 2  # of processor time, for one chat
MAX_TEMPLATE_MEMORY_BYTES = 512 * 2**20
MAX_CHAT_CHARS = 2 * MAX_TYPED_CHARS  # what a chat template may write

MAX_ADAPT_MINUTES = 7 * 24 * 60
MAX_PROMPT_CHARS = 200  # what the original and the adapted model continue
