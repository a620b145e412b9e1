"""The example that scales out, with two ranks on loopback."""

import os
import re
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples" / "distributed.py"


def test_two_ranks_share_one_cache(tmp_path):
    cache = tmp_path / "cache"
    environment = {**os.environ, "SLUICE_CACHE_DIR": str(cache), "GLOO_SOCKET_IFNAME": "lo"}
    environment.pop("SLUICE_CACHE_SIZE", None)
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    output = subprocess.check_output(
        [*launcher, str(EXAMPLE), "--device=mtia"], env=environment, text=True, timeout=600
    )
    found = re.search(r"64 rows on mtia:0, mtia:1; largest difference from eager: (\S+)", output)
    assert found, output
    assert float(found[1]) < 1e-5
    assert len([path for path in cache.rglob("*") if path.stat().st_size > 4096]) == 1
