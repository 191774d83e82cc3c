"""python -m tools.engine WORK makes the shards that the teacher's labels give. It resumes."""

import sys
from pathlib import Path

from tools.engine.rounds import taught_shards

taught_shards(Path(sys.argv[1]))
