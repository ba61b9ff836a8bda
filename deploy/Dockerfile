# From the repository's root: docker build --file deploy/Dockerfile --tag shuzha .
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
ARG PIP_INDEX_URL
WORKDIR /source
COPY pyproject.toml requirements.lock README.md README.zh.md ./
COPY gateway gateway
COPY accounts accounts
COPY release release
COPY deploy deploy
COPY docs docs
RUN sh deploy/bundle.sh dist
RUN tar -xf dist/shuzha-*.tar -C dist && sh dist/shuzha-*/install.sh /opt/shuzha

FROM ${PYTHON_IMAGE}
# A new volume takes the owner of the folder that it covers.
RUN useradd --system --uid 980 --user-group --home-dir /var/lib/shuzha shuzha \
    && install -d -o shuzha -g shuzha -m 700 /var/lib/shuzha /var/lib/shuzha-files \
       /var/lib/shuzha-journal /var/lib/shuzha-checkpoints /var/backups/shuzha
COPY --from=build /opt/shuzha /opt/shuzha
ENV PATH=/opt/shuzha/current/bin:$PATH SHUZHA_HOME=/var/lib/shuzha
USER 980
EXPOSE 8000
ENTRYPOINT ["shuzha"]
CMD ["serve", "--host", "0.0.0.0"]
