FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/evoscope
COPY . /source
RUN /opt/evoscope/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
COPY --from=build /opt/evoscope /opt/evoscope
# A new volume takes over this folder's owner and mode.
RUN useradd --uid 10001 --no-create-home --home-dir /data evoscope \
    && install --directory --owner evoscope --mode 700 /data
# The engine is compiled at the first start, for the processor that it finds, and cached in the volume.
ENV PATH=/opt/evoscope/bin:$PATH EVOSCOPE_HOME=/data XDG_CACHE_HOME=/data/cache
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=15s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
CMD ["evoscope", "serve", "--host", "0.0.0.0", "--no-browser"]
