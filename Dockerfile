FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
# The image's Go may be older than go.mod asks.
ENV GOTOOLCHAIN=auto CGO_ENABLED=0
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o /desilt ./cmd/desilt

# This base holds little more than certificates, time zones and /tmp.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /desilt /usr/local/bin/desilt
ENTRYPOINT ["/usr/local/bin/desilt"]
