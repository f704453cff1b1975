# Bookworm's pg_dump is 15, like the server in deploy/compose.yaml, which cannot load a newer dump.
FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client-15 \
    && rm -r /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir "/source[flower,s3]" && rm -r /source \
    && useradd --uid 10001 --create-home telecast && install -d -o telecast -m 700 /data
USER telecast
ENV TELECAST_HOME=/data PYTHONUNBUFFERED=1
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=8", "--no-control-socket"]
