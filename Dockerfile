# One image for each target: fetcher, normalizer, loader, and sluice for the command line.
#
#   docker build --target loader --tag sluice-loader .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
ENV CGO_ENABLED=0 GOWORK=off
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /out/ \
    ./services/fetcher/cmd/fetcher ./services/normalizer/cmd/normalizer ./services/loader/cmd/loader ./cmd/sluice

# CA certificates and no shell. The user is a number, since runAsNonRoot cannot check a name.
FROM gcr.io/distroless/static-debian12:nonroot AS runtime
USER 65532:65532

FROM runtime AS fetcher
COPY --from=build /out/fetcher /fetcher
ENTRYPOINT ["/fetcher"]

FROM runtime AS normalizer
COPY --from=build /out/normalizer /normalizer
ENTRYPOINT ["/normalizer"]

FROM runtime AS loader
COPY --from=build /out/loader /loader
ENTRYPOINT ["/loader"]

# It holds no PostgreSQL server, so commands need --db and --nats.
FROM runtime AS sluice
COPY --from=build /out/sluice /sluice
ENTRYPOINT ["/sluice"]
