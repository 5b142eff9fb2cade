FROM python:3.11-slim

COPY constraints.txt /source/
RUN pip install --no-cache-dir --requirement /source/constraints.txt

COPY pyproject.toml hatch_build.py README.md /source/
COPY app /source/app
COPY migrations /source/migrations
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --uid 10001 --create-home memshelf \
    && install -d -o memshelf -m 700 /data \
    && install -d -o memshelf /opt/memshelf

USER 10001
# The models and the embedded Postgres, so that no start needs the network.
RUN HF_HOME=/tmp/hub memshelf download /opt/memshelf && rm -rf /tmp/hub

ENV HOST=0.0.0.0 \
    MEMSHELF_BUNDLE_DIR=/opt/memshelf \
    MEMSHELF_DATA_DIR=/data/store \
    MEMSHELF_CACHE_DIR=/data/cache \
    HF_HOME=/data/cache/huggingface
WORKDIR /data
VOLUME /data
EXPOSE 3004

# An upgrade may have a long migration to run.
HEALTHCHECK --interval=15s --timeout=10s --start-period=5m \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ.get(\"PORT\", 3004)}/health')"]

ENTRYPOINT ["memshelf"]
CMD ["serve"]
