FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir "/source[flower,s3]" && rm -r /source \
    && useradd --uid 10001 --create-home telecast && install -d -o telecast -m 700 /data
USER telecast
ENV TELECAST_HOME=/data PYTHONUNBUFFERED=1
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "config.wsgi", "--bind=0.0.0.0:8000", "--workers=2", "--threads=8", "--no-control-socket"]
