# Workers for a run on another host. The context is the top of the checkout.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/spectide \
    && /opt/spectide/bin/pip install --no-cache-dir -c /source/deploy/constraints.txt "/source[cluster]"

FROM python:3.11-slim
COPY --from=build /opt/spectide /opt/spectide
ENV PATH=/opt/spectide/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
USER 65534:65534
ENTRYPOINT ["spectide"]
CMD ["worker", "--help"]
