FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/muster && /opt/muster/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/muster /opt/muster
ENV PATH=/opt/muster/bin:$PATH PYTHONUNBUFFERED=1
USER 65532:65532
ENTRYPOINT ["muster"]
CMD ["serve"]
