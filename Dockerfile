FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/pfws \
    && /opt/pfws/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home pfws && install --directory --owner pfws /data
COPY --from=build /opt/pfws /opt/pfws
ENV PATH=/opt/pfws/bin:$PATH \
    PFWS_HOST=0.0.0.0 \
    PFWS_PORT=8000 \
    PFWS_DATABASE_URL=sqlite:////data/pfws.db \
    OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=4s --start-period=60s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PFWS_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["pfws"]
CMD ["serve"]
