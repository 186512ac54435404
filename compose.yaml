# Three nodes that find each other by mDNS on the project's own network.
#   docker compose up --build
#   docker compose exec a surety peers
x-node: &node
  build: .
  restart: unless-stopped

services:
  a:
    <<: *node
    environment: { SURETY_NAME: a, SURETY_MDNS: "true" }
    ports: ["127.0.0.1:7471:7463"]
    volumes: ["a:/data"]
  b:
    <<: *node
    environment: { SURETY_NAME: b, SURETY_MDNS: "true" }
    ports: ["127.0.0.1:7472:7463"]
    volumes: ["b:/data"]
  c:
    <<: *node
    environment: { SURETY_NAME: c, SURETY_MDNS: "true" }
    ports: ["127.0.0.1:7473:7463"]
    volumes: ["c:/data"]

volumes:
  a:
  b:
  c:
