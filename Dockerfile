# Both stages run on the builder's architecture and fetch or compile for the
# target's, so amd64 and arm64 build anywhere, with no emulation:
#
#   docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=1.2.3 .
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG DEBIAN_IMAGE=docker.io/library/debian:bookworm-slim

# Debian's static bash is the reference shell whose start podtriage times.
FROM --platform=$BUILDPLATFORM $DEBIAN_IMAGE AS shell
ARG TARGETARCH
WORKDIR /download
RUN apt="apt-get -qq -o APT::Architecture=$TARGETARCH -o APT::Architectures=$TARGETARCH -o APT::Sandbox::User=root" \
    && $apt update \
    && $apt download bash-static \
    && dpkg-deb -x bash-static_*.deb . \
    && install -D "$(find . -type f -path '*/bin/bash-static')" /out/bin/bash \
    && ln -s bash /out/bin/sh \
    && install -D -m 644 usr/share/doc/bash-static/copyright /out/usr/share/doc/bash-static/copyright \
    && install -D -m 644 /usr/share/common-licenses/GPL-3 /out/usr/share/common-licenses/GPL-3 \
    && dpkg-deb -f bash-static_*.deb Package Version Source Built-Using >/out/usr/share/doc/bash-static/source \
    && install -d -m 1777 /out/tmp
# containerd takes the user's group from this file, and would otherwise use root's.
RUN mkdir /out/etc && echo 'podtriage:x:65532:65532::/:/bin/sh' >/out/etc/passwd

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
ARG VERSION
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X podtriage/internal/version.stamped=$VERSION" -o /out/bin/podtriage ./cmd/podtriage \
    && mkdir -p /out/usr/share/doc/podtriage \
    && GOOS=linux sh scripts/notices ./cmd/podtriage >/out/usr/share/doc/podtriage/NOTICES

FROM scratch
COPY --from=shell /out/ /
COPY --from=build /out/ /
# Arguments after "kubectl debug ... --" replace the entrypoint, so podtriage is on PATH too.
ENV PATH=/bin
# The restricted profile sets no user, and refuses root or a user's name.
USER 65532:65532
ENTRYPOINT ["podtriage"]
