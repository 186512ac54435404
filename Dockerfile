FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /out/surety ./cmd/surety && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/surety /usr/local/bin/surety
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV SURETY_DIR=/data
VOLUME /data
EXPOSE 7463 4001 4001/udp
HEALTHCHECK CMD ["surety", "status", "--node", "http://127.0.0.1:7463"]
ENTRYPOINT ["surety"]
CMD ["node", "--http", ":7463", "--listen", "/ip4/0.0.0.0/tcp/4001", "--listen", "/ip4/0.0.0.0/udp/4001/quic-v1"]
