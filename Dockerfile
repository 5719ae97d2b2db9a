FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/tidegate && /opt/tidegate/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/tidegate /opt/tidegate
ENV PATH=/opt/tidegate/bin:$PATH
# By number, so that the kubelet can tell that it is not root. Nothing is written outside /tmp.
USER 65532:65532
ENTRYPOINT ["tidegate"]
CMD ["run"]
