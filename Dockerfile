# The same as opa.image.tag in helm/values.yaml: this copy compiles the policies that the sidecar runs.
FROM openpolicyagent/opa:1.17.0-static AS opa

FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY policysvc policysvc
COPY policies policies
COPY docs docs
RUN python -m venv /opt/policysvc && /opt/policysvc/bin/pip install --no-cache-dir -c constraints.txt .
# python-hcl2 caches its grammar beside its code. On a read-only file system, every process would build it again.
RUN /opt/policysvc/bin/python -c "import hcl2; hcl2.loads('a = 1')"

FROM python:3.11-slim
COPY --from=opa /opa /usr/local/bin/opa
COPY --from=build /opt/policysvc /opt/policysvc
# git fetches modules. ssh refuses to run for a user who has no account.
RUN apt-get update && apt-get install --yes --no-install-recommends git openssh-client && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --no-log-init --home-dir /var/lib/policysvc --shell /usr/sbin/nologin policysvc
RUN install -d -o 65532 -g 65532 /var/lib/policysvc
# A derived image or a volume may put Terraform or OpenTofu in /opt/preflight/bin. See docs/preflight.md.
ENV PATH=/opt/policysvc/bin:$PATH:/opt/preflight/bin \
    POLICYSVC_DATABASE_URL=sqlite:////var/lib/policysvc/policysvc.db
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["policysvc"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
